"""Opening a page in a real browser."""

import json
import os
import re
import shutil
import subprocess

import pytest

_PROBE = """<!DOCTYPE html><iframe src="{url}" width="375" height="700"></iframe><pre></pre><script>
onload = () => {{
  const inner = frames[0], page = inner.document.documentElement;
  document.querySelector("pre").textContent = JSON.stringify({{
    images: [...inner.document.images].map(x => [x.naturalWidth, x.getBoundingClientRect().width]),
    addresses: [...page.querySelectorAll("[src], [href]")].map(x => (x.src || x.href).slice(0, 5)),
    fetched: inner.performance.getEntriesByType("resource").length,
    overflows: page.scrollWidth > page.clientWidth,
  }});
}};
</script>"""


def assert_shows_offline(page, scratch):
    """On a phone's screen, every figure of the report shows, and nothing is fetched."""
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if browser is None:
        assert not os.environ.get("CI"), "CI must open the reports in Chromium"
        pytest.skip("Chromium is not installed, so the report was not opened in a browser")
    probe = scratch / "probe.html"
    probe.write_text(_PROBE.format(url=page.resolve().as_uri()))
    flags = [
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
        "allow-file-access-from-files",
        "dump-dom",
    ]
    flags += [f"user-data-dir={scratch / 'profile'}", "host-resolver-rules=MAP * ~NOTFOUND"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")  # Chromium refuses to start as root without it
    command = [browser, *(f"--{flag}" for flag in flags), probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(re.search("<pre>(.*)</pre>", dom)[1])
    assert len(seen["images"]) == len(list(page.parent.glob("figures/*.png"))) > 0
    assert all(natural > 500 and shown > 300 for natural, shown in seen["images"])
    assert set(seen["addresses"]) == {"data:"}
    assert (seen["fetched"], seen["overflows"]) == (0, False)
