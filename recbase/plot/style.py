"""One look for every figure: safe for colour-blind readers, and with users' text kept as text."""

import functools
import io
import warnings
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib import font_manager
from matplotlib.text import Text

from recbase.tables.write import spell_out_controls

# Okabe and Ito's palette. A series also has a marker, so colour is never the only cue.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^DvPX*<>h"
GREY = "#6b6b6b"
JAPANESE_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans JP",
    "IPAexGothic",
    "Hiragino Sans",
    "Yu Gothic",
    "Meiryo",
    "Arial Unicode MS",
)
STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "legend.frameon": False,
    "lines.markersize": 4,
    "text.parse_math": False,
    "text.usetex": False,
}

Arguments = ParamSpec("Arguments")


class MissingFontWarning(UserWarning):
    """Some label has characters that no font at hand can draw."""


class Figure(matplotlib.figure.Figure):
    """Shows itself in a notebook, though pyplot never holds it."""

    def _repr_png_(self) -> bytes:
        self.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()

    def draw(self, renderer: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # `styled` has said it once
            super().draw(renderer)


def styled(plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Draw `plot` in our style, leaving the user's own settings as they were."""

    @functools.wraps(plot)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        installed = font_manager.fontManager.get_font_names()
        fonts = ["DejaVu Sans", *(name for name in JAPANESE_FONTS if name in installed)]
        with matplotlib.rc_context(STYLE | {"font.family": fonts}):
            figure = plot(*args, **kwargs)
            _warn_if_undrawable(figure.findobj(Text), fonts)
        return figure

    return wrapper


def _warn_if_undrawable(texts: Iterable[Text], fonts: list[str]) -> None:
    missing = {ord(character) for text in texts for character in text.get_text()} - {ord("\n")}
    for name in fonts:
        missing -= font_manager.get_font(font_manager.findfont(name)).get_charmap().keys()
    if missing:
        warnings.warn(
            f"No font can draw {''.join(map(chr, sorted(missing)[:8]))!r}. For Japanese, Chinese "
            "or Korean, install Noto Sans CJK JP (fonts-noto-cjk on Debian and Ubuntu), delete "
            f"the font list in {matplotlib.get_cachedir()}, and restart Python.",
            MissingFontWarning,
            stacklevel=3,
        )


def series(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def short(label: object, most: int = 30) -> str:
    text = spell_out_controls(str(label))
    return text if len(text) <= most else text[: most - 1] + "…"


def panels(
    count: int, columns: int, size: tuple[float, float], **shared: Any
) -> tuple[Figure, Any]:
    """A figure with `count` axes in rows of `columns`; `size` is that of one, in inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((size[0] * columns, size[1] * rows))
    axes = np.ravel(figure.subplots(rows, columns, **shared))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def label_rows(axes: Any, labels: Iterable[object]) -> None:
    """Name the rows at 0, 1, ..., from the top down."""
    names = [short(label) for label in labels]
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def label_columns(axes: Any, labels: Iterable[object], most: int = 12) -> None:
    """Name the columns at 0, 1, ..., or as many of them as fit."""
    names = [short(label, 12) for label in labels]
    step = -(-len(names) // most)
    axes.set_xticks(range(0, len(names), step), names[::step], rotation=90)
