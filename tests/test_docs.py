"""Examples in the manual and in docstrings run as they are written."""

import doctest
import re
import runpy
from importlib import import_module
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if EXAMPLE.search(page.read_text("utf-8"))
]
MODULES = [
    ".".join(file.relative_to(ROOT).with_suffix("").parts)
    for package in ("uem", "qgraph")
    for file in sorted((ROOT / package).rglob("*.py"))
    if ">>>" in file.read_text("utf-8")
]


@pytest.mark.filterwarnings("ignore:::arviz", "ignore::UserWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(EXAMPLE.findall(page.read_text("utf-8"))), page, "exec"), {})


@pytest.mark.parametrize("module", MODULES)
def test_a_module(module):
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted and not failed


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook(path):
    cells = runpy.run_path(str(ROOT / "notebooks/run.py"))["run"](path).cells
    assert any("image/png" in out.get("data", {}) for c in cells for out in c.get("outputs", ()))
