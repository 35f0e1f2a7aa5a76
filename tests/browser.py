"""Opening a page in a real browser."""

import json
import os
import re
import shutil
import subprocess

import pytest

WIDTHS = (1200, 390)

_PROBE = """<!DOCTYPE html>{frames}<pre></pre><script>
const seen = frame => {{
  const inner = frame.contentWindow, page = inner.document.documentElement;
  const tables = [...page.querySelectorAll(".scrolls")];
  tables.forEach(x => x.scrollLeft = x.scrollWidth);
  const cells = tables.map(x => x.querySelector("th").getBoundingClientRect());
  return {{
    images: [...inner.document.images].map(x => [x.naturalWidth, x.getBoundingClientRect().width]),
    addresses: [...page.querySelectorAll("[src], [href]")].map(x => (x.src || x.href).slice(0, 5)),
    fetched: inner.performance.getEntriesByType("resource").length,
    overflows: page.scrollWidth > page.clientWidth,
    first_columns: cells.map(x => [x.left, x.right / page.clientWidth]),
  }};
}};
onload = () => document.querySelector("pre").textContent =
  JSON.stringify([...document.querySelectorAll("iframe")].map(seen));
</script>"""


def assert_shows_offline(pages, scratch):
    """On a desk and on a phone, every figure of each report shows, and nothing is fetched.

    No page scrolls sideways, and a table that does keeps its first column in view.
    """
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if browser is None:
        assert not os.environ.get("CI"), "CI must open the reports in Chromium"
        pytest.skip("Chromium is not installed, so the report was not opened in a browser")
    probe = scratch / "probe.html"
    views = [(page, width) for page in pages for width in WIDTHS]
    frames = (f'<iframe src="{x.resolve().as_uri()}" width="{k}"></iframe>' for x, k in views)
    probe.write_text(_PROBE.format(frames="".join(frames)))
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
    everything = json.loads(re.search("<pre>(.*)</pre>", dom)[1])
    for (page, width), seen in zip(views, everything, strict=True):
        where = f"{page.parent.name} at {width}"
        assert len(seen["images"]) == len(list(page.parent.glob("figures/*.png"))) > 0, where
        assert all(natural > 500 and shown > 300 for natural, shown in seen["images"]), where
        assert set(seen["addresses"]) == {"data:"}, where
        assert (seen["fetched"], seen["overflows"]) == (0, False), where
        assert all(left >= 0 and right < 0.6 for left, right in seen["first_columns"]), where
