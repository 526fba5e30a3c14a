"""Progress bars, on standard error in a terminal and inline in a notebook."""

import sys
from typing import Any


def progress_bar(description: str, total: int | None, show: bool, unit: str = "it") -> Any:
    """A tqdm bar. It stays silent when `show` is false or when standard error is a file."""
    from tqdm import tqdm

    # Text bars work in every notebook; tqdm's widgets need an extension and warn without it.
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        desc=description, total=total, unit=unit, leave=False, disable=not (show and watched)
    )
