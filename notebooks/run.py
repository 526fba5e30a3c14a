"""Run notebooks from top to bottom, and save them with their outputs: `make notebooks`."""

import sys
from pathlib import Path

import nbformat
from nbclient import execute

NOTEBOOKS = sorted(Path(__file__).parent.glob("*.ipynb"))


def run(path):
    notebook = nbformat.read(path, as_version=4)
    execute(notebook, cwd=path.parent, timeout=900, record_timing=False, store_widget_state=False)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not is_passing(output)]
    return notebook


def is_passing(output):
    """Progress bars, and warnings, which name the files of whoever ran it."""
    is_widget = "application/vnd.jupyter.widget-view+json" in output.get("data", {})
    return is_widget or output.get("name") == "stderr" or "\r" in output.get("text", "")


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        nbformat.write(run(path), path)
