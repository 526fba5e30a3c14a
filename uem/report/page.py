"""One self-contained web page about a fit. The template escapes everything that it is given."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import jinja2
import matplotlib
import numpy as np
import pandas as pd

from recbase.plot.style import Figure, MissingFontWarning
from recbase.tables.write import spell_out_controls
from uem import plot
from uem.fitted import Fit
from uem.plot.fits import MOST_GROUPS
from uem.posterior.landmarks import visitors

LISTED_PLACES = 25
LISTED_SLOTS = 120
PLACES_BY_SEASON = 3
CROWDED_MAP = 200  # places, past which the centre gets a map of its own


def _image(draw: Callable[..., Figure], *arguments: Any) -> str:
    """As SVG whose labels stay text, so that the reader's browser supplies the fonts."""
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none"}):
        warnings.simplefilter("ignore", MissingFontWarning)
        draw(*arguments).savefig(file := io.BytesIO(), format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def _groups(fit: Fit, include_users: bool) -> pd.DataFrame:
    table = fit.groups(3)
    table["share"] = table["share"].map("{:.0%}".format)
    if include_users:
        leading = fit.profile("user", 3)
        table["users"] = leading["user"].astype(str).groupby(leading["group"]).agg(", ".join)
    return table.reset_index()


def _places(table: pd.DataFrame) -> pd.DataFrame:
    shown = table.filter(["name", "visitors", "posts", "group", "busiest", "activities"])
    if "activities" in shown:
        shown["activities"] = [", ".join(map(str, words)) for words in shown["activities"]]
    return shown.astype(object).fillna("")


def render(fit: Fit, title: str, include_users: bool) -> str:
    posts, places, diagnosis = fit.posts, fit.places(), fit.diagnose()
    busiest, has_words = places.nlargest(LISTED_PLACES, "visitors"), len(posts.activity) > 0
    images = {"groups": _image(plot.groups, fit), "convergence": _image(plot.convergence, fit)}
    if has_words and fit.result.layout.spec.sources:
        images["sources"] = _image(plot.word_sources, fit)
    mapped = int(places["lat"].count()) if "lat" in places else 0
    frames = [0.98] * (mapped > 0) + [0.25] * (mapped > CROWDED_MAP)
    slots = pd.Series(dtype=int)
    if len(posts.ids["time"]):
        by_slot = (visitors(posts, "user", "time") > 0).sum(axis=0)
        slots = pd.Series(by_slot, posts.ids["time"].ids).head(LISTED_SLOTS)
    seasonal = posts.ids["place"].ids[
        np.unique(posts.place[(posts.time >= 0) & (posts.lengths > 0)])
    ]
    by_season = [None] * (len(seasonal) > 0) + [*busiest.index.intersection(seasonal, sort=False)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: spell_out_controls(value) if type(value) is str else value,
    )
    return environment.get_template("page.html").render(
        title=title,
        size=posts.size_in_words,
        groups=_groups(fit, include_users),
        runs=len(fit.result.trace),
        larger=MOST_GROUPS,
        places=_places(busiest),
        slots=slots,
        seasons=[_image(plot.seasons, fit, place) for place in by_season[: 1 + PLACES_BY_SEASON]],
        maps=[_image(plot.places, fit, share) for share in frames],
        images=images,
        diagnosis=diagnosis,
        method=repr(fit).splitlines(),
        include_users=include_users,
    )
