"""Progress bars, on standard error in a terminal and inline in a notebook."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def progress_bar(description: str, total: int | None, show: bool, unit: str = "it") -> Any:
    """A tqdm bar. It stays silent when `show` is false or when standard error is a file."""
    in_notebook = "ipykernel" in sys.modules
    # Without ipywidgets, tqdm's notebook bar fails, but its text bar works anywhere.
    module = "tqdm.notebook" if in_notebook and find_spec("ipywidgets") else "tqdm.std"
    hidden = not (show and (in_notebook or sys.stderr.isatty()))
    file = sys.stdout if in_notebook else sys.stderr  # a notebook shows standard error as a warning
    options = {"unit": unit, "leave": False, "disable": hidden, "file": file}
    return import_module(module).tqdm(desc=description, total=total, **options)
