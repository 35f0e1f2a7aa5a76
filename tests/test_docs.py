"""Every example in the docs is run, and what it prints is checked against the text after it."""

import doctest
import os
import re
import shlex

import nbformat
import pytest
from nbclient import NotebookClient

import mcstats as mc
from mcstats import cli
from tests.support import ROOT, python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(
    r"(?P<excuse><!-- not run: .*? -->\n)?```(?P<language>python|sh|toml)\n(?P<code>.*?)```\n"
    r"(?:```text\n(?P<printed>.*?)```\n)?",
    re.DOTALL,
)
_NEXT = "-- next example --"


def examples(page):
    return [x for x in EXAMPLE.finditer(page.read_text()) if not x["excuse"]]


def run_page(page, folder):
    """What each example prints. They run in order, as one script."""
    script = ["import os, pathlib, subprocess, sys"]
    for example in examples(page):
        if file := re.match(r"# (\S+\.\w+)\n", example["code"]):
            (folder / file[1]).parent.mkdir(exist_ok=True)
            (folder / file[1]).write_text(example["code"])
        elif example["language"] == "python":
            script.append(example["code"])
        else:
            for words in map(shlex.split, example["code"].splitlines()):
                words = words[1:] if words[0] == "python" else ["-m", *words]
                script.append(f"subprocess.run([sys.executable, *{words}], check=True)")
        script.append(f"print({_NEXT!r}, flush=True)")
    (folder / "page.py").write_text("\n".join(script))
    # The plug-in is built from what is at hand, and installed beside the page.
    plug_ins = str(folder / "plug-ins")
    pip = {"PIP_TARGET": plug_ins, "PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1"}
    done = python("page.py", cwd=folder, env=os.environ | pip | {"PYTHONPATH": plug_ins})
    assert done.returncode == 0, done.stderr
    return done.stdout.split(f"{_NEXT}\n")[:-1]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_print_what_the_page_says(page, tmp_path):
    for example, printed in zip(examples(page), run_page(page, tmp_path), strict=True):
        expected = example["printed"] or "..."
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(expected, printed, flags), printed


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "benchmarks/README.md"], ids=lambda x: x.name
)
def test_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", EXAMPLE.sub("", page.read_text())):
        if path.startswith("https://"):
            continue
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w-]", "", x.lower().replace(" ", "-")) for x in titles]


def test_the_reference_lists_every_public_name():
    pages = "".join(page.read_text() for page in ROOT.glob("docs/reference/*.rst"))
    assert set(mc.__all__) <= set(re.findall(r"^\.\. auto\w+:: (\w+)", pages, re.MULTILINE))


@pytest.mark.parametrize("module", [mc, mc.plots, cli], ids=lambda module: module.__name__)
def test_every_public_name_has_an_example_that_runs(module):
    def runs(name):
        found = doctest.DocTestParser().get_examples(getattr(module, name).__doc__)
        return found and not any(x.options.get(doctest.SKIP) for x in found)

    assert [name for name in module.__all__ if not runs(name)] == []


def test_the_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs/dicecoin.ipynb", as_version=4)
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": tmp_path}}).execute(
        env=os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    )
    shown = [
        kind for x in notebook.cells for out in x.get("outputs", []) for kind in out.get("data", [])
    ]
    assert shown.count("image/png") >= 4
    assert shown.count("text/html") >= 5
    assert (tmp_path / "my-report" / "report.html").exists()
