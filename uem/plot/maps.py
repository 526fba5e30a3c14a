"""Places by their coordinates."""

from typing import Any

import numpy as np
import pandas as pd

from recbase.errors import require_between
from recbase.plot.style import GREY, Figure, panels, series, short, styled
from uem.data.clustering import on_sphere
from uem.fitted import Fit
from uem.plot.fits import MOST_GROUPS
from uem.posterior.recommending import located

MOST_SYMBOLS = 3000  # more are drawn as pixels, which keeps a vector file small


@styled
def places(fit: Fit, share: float = 0.98, labels: int = 15) -> Figure:
    """A map of the places, marked by their likeliest group and sized by their visitors.

    It frames the `share` of all visits that lie nearest the middle, and names the busiest places.
    """
    require_between("share", share, 0.01, 1)
    every = located(fit.places(1)).sort_values("visitors", ascending=False, kind="stable")
    table = _central(every, share)
    figure, (ax,) = panels(1, 1, (9, 6.5))
    area = 10 + 290 * table["visitors"] / max(table["visitors"].max(), 1)
    look = {"alpha": 0.8, "linewidth": 0, "rasterized": len(table) > MOST_SYMBOLS}
    for group, rows in table.groupby(table["group"].clip(upper=MOST_GROUPS)):
        own = series(group) | {"label": str(group)}
        own = own if group < MOST_GROUPS else {"color": GREY, "marker": ".", "label": "others"}
        ax.scatter(rows["lon"], rows["lat"], area[rows.index], **own, **look)
    ax.set_aspect(1 / max(np.cos(np.radians(table["lat"].median())), 0.05), adjustable="datalim")
    ax.ticklabel_format(useOffset=False)
    title = f"{len(table):,} places" + f", of {len(every):,} in all" * (len(table) < len(every))
    ax.set(title=f"{title}; area shows visitors", xlabel="longitude", ylabel="latitude")
    legend: Any = figure.legend(title="likeliest\ngroup", loc="outside right upper")
    for handle in legend.legend_handles:
        handle.set_sizes([50])
    figure.draw_without_rendering()
    _name_where_there_is_room(ax, table.head(10 * labels), labels)
    return figure


def _central(table: pd.DataFrame, share: float) -> pd.DataFrame:
    weighted: dict[str, Any] = {"method": "inverted_cdf", "weights": table["visitors"] + 0.01}
    points = on_sphere(table[["lat", "lon"]].to_numpy())
    distance = np.linalg.norm(points - np.quantile(points, 0.5, axis=0, **weighted), axis=1)
    return table[distance <= 1.3 * np.quantile(distance, share, **weighted)]


def _name_where_there_is_room(ax: Any, table: pd.DataFrame, most: int) -> None:
    box = {"facecolor": "white", "alpha": 0.75, "linewidth": 0, "pad": 0.5}
    taken: list[Any] = []
    for name, point in zip(table["name"], table[["lon", "lat"]].to_numpy(), strict=True):
        text = short(name.partition(" (")[0])  # the map itself shows the position
        note = ax.annotate(
            text, point, (5, 5), textcoords="offset points", bbox=box, in_layout=False
        )
        extent = note.get_window_extent().padded(2)
        if len(taken) == most or extent.count_overlaps(taken) or extent.x1 > ax.bbox.x1:
            note.remove()
        else:
            taken.append(extent)
