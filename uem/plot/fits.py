"""What a fit says of its groups and places."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter

from recbase.errors import InputError, require_count
from recbase.plot.style import (
    COLOURS,
    Figure,
    label_columns,
    label_rows,
    panels,
    series,
    short,
    styled,
)
from recbase.vocabulary import as_list
from uem.data.slots import SLOT_NAMES
from uem.fitted import Fit
from uem.posterior.landmarks import distinctive_words, place_labels, visitors
from uem.posterior.recommending import rows_of

MOST_GROUPS = 12


def _percent(share: float, _: Any = None) -> str:
    return f"{100 * share:.3g}%"


def _label_slots(ax: Any, fit: Fit) -> None:
    slots = list(fit.posts.ids["time"].ids)
    letters = 3 if slots in (list(SLOT_NAMES["month"]), list(SLOT_NAMES["weekday"])) else None
    label_columns(ax, (str(slot)[:letters] for slot in slots))


@styled
def groups(fit: Fit, k: int = 5, which: Any = None) -> Figure:
    """Each group's k leading places and distinctive activities, and its time slots.

    `which` lists the groups; by default they are the twelve largest, less any under 1%.
    """
    shares = fit.groups()["share"]
    usual = shares.index[(shares >= 0.01) | (shares.index == 0)][:MOST_GROUPS]
    chosen = as_list(usual if which is None else which)
    for group in chosen or [None]:
        require_count("A group", group, least=0, most=len(shares) - 1)
    fields = [field for field in ("place", "activity", "time") if len(fit.posts.ids[field])]
    size, names = (
        (3.5, 0.75 + 0.17 * k),
        pd.Series(place_labels(fit.posts), fit.posts.ids["place"].ids),
    )
    figure, axes = panels(len(chosen) * len(fields), len(fields), size)
    for field, column in zip(fields, axes.reshape(-1, len(fields)).T, strict=True):
        table = fit.profile(field, fit.posts.size(field) if field == "time" else k)
        for group, ax in zip(chosen, column, strict=True):
            rows, colour = table[table["group"] == group], series(group)["color"]
            if field == "time":
                slots = fit.posts.ids["time"]
                ax.bar(slots.rows(rows["time"]), rows["probability"], color=colour)
                _label_slots(ax, fit)
            else:
                ax.barh(range(len(rows)), rows["probability"], color=colour)
                label_rows(ax, names.loc[rows[field]] if field == "place" else rows[field])
            axis = ax.yaxis if field == "time" else ax.xaxis
            axis.set_major_formatter(_percent)
            axis.get_major_locator().set_params(nbins=3)
            titles = {"place": f"Group {group} ({shares[group]:.0%}): where", "activity": "what"}
            ax.set_title(titles.get(field, "when"))
    figure.supxlabel("probability within the group", fontsize="medium")
    return figure


@styled
def seasons(fit: Fit, place: Any = None, k: int = 8) -> Figure:
    """When a place's k distinctive activities are done: as posted, and as the fit has it.

    Without a `place`, it shows the k most seasonal activities of all places together.
    """
    require_count("k", k)
    posts, title = fit.posts, "The most seasonal activities"
    if place is None:
        words = distinctive_words(posts, "time", k)["word"].unique()[:k]
        given = {"activity": words}
    else:
        (row,) = rows_of(posts, "place", [place])
        words = distinctive_words(posts, "place", k).query(f"row == {row}")["word"].to_numpy()
        given = {"activity": words, "place": np.full(len(words), row)}
        title = f"{short(place_labels(posts)[row], 60)}: what is done when"
    if not (len(words) and len(posts.ids["time"])):
        raise InputError("seasons needs posts with times and words, and there are none here.")
    here = posts if place is None else posts.select(posts.place == row)
    posted = visitors(here, "time", "activity")[:, words].toarray().T
    tables = {"as posted": posted, "as fitted": fit.mixture.joint(given, len(words), ["time"])}
    shares = {
        name: t / np.maximum(t.sum(axis=1, keepdims=True), 1e-300, dtype=float)
        for name, t in tables.items()
    }
    figure, axes = panels(2, 2, (4.8, 1.4 + 0.24 * len(words)), sharey=True)
    for ax, (name, table) in zip(axes, shares.items(), strict=True):
        image = ax.imshow(table, "Blues", aspect="auto", vmin=0, vmax=np.max([*shares.values()]))
        _label_slots(ax, fit)
        ax.set_title(name)
    label_rows(axes[0], posts.ids["activity"].ids[words])
    axes[1].tick_params(axis="y", length=0)
    figure.colorbar(image, ax=axes, label="share of the row", format=FuncFormatter(_percent))
    figure.suptitle(title)
    return figure


@styled
def word_sources(fit: Fit, k: int = 15) -> Figure:
    """For the k most visited places, the share of posts whose words each source gives."""
    require_count("k", k)
    busiest = fit.places(1).nlargest(k, "visitors")
    table = fit.word_sources().loc[busiest.index]
    figure, (ax,) = panels(1, 1, (7, 1.3 + 0.24 * len(table)))
    left = np.zeros(len(table))
    for source, colour, hatch in zip(
        ("place", "time", "group"), COLOURS, ("", "//", ".."), strict=False
    ):
        if (column := f"from {source}") in table:
            look = {"color": colour, "hatch": hatch, "edgecolor": "white", "label": column}
            ax.barh(range(len(table)), table[column], left=left, **look)
            left += table[column].to_numpy()
    label_rows(ax, busiest["name"])
    ax.xaxis.set_major_formatter(_percent)
    ax.set(title="Where the words come from", xlabel="share of the place's posts", xlim=(0, 1))
    figure.legend(loc="outside lower center", ncols=3)
    return figure
