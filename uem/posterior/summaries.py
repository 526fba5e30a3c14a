"""The best run's posterior means, as tables that people can read. Groups count from 0."""

import numpy as np
import pandas as pd

from recbase.errors import require_choice, require_count
from uem.data.posts import FIELDS, Posts
from uem.model.layout import Layout
from uem.model.tables import to_tables
from uem.posterior.mixture import Mixture
from uem.posterior.recommending import labelled


def group_columns(layout: Layout) -> pd.Index:
    return pd.RangeIndex(layout.spec.groups, name="group")


def profile(posts: Posts, layout: Layout, cells: np.ndarray, field: str, k: int) -> pd.DataFrame:
    """Each group's k leading values, with their probability, and its lift over all groups'."""
    require_choice("field", field, [name for name in FIELDS if len(posts.ids[name])])
    require_count("k", k)
    mixture = Mixture.of(layout, np.log(cells)[None])
    table = mixture.by_group[field][0]
    lift = table / (mixture.theta @ table)
    # Words go by what they add to the group's divergence from the rest: common everywhere is dull.
    merit = table * np.log(lift) if field == "activity" and len(table) > 1 else table
    leading = np.argsort(-merit, axis=1, kind="stable")[:, :k]
    group, position = np.indices(leading.shape).reshape(2, -1)
    at = group, leading.ravel()
    columns = {"group": group, "rank": position + 1, **labelled(posts, field, at[1])}
    return pd.DataFrame({**columns, "probability": table[at], "lift": lift[at]})


def overview(posts: Posts, layout: Layout, cells: np.ndarray, k: int) -> pd.DataFrame:
    frame = pd.DataFrame({"share": layout.shapes.split(cells)["theta"]}, group_columns(layout))
    for field, column in (("place", "places"), ("time", "times"), ("activity", "activities")):
        if len(posts.ids[field]):
            leading = profile(posts, layout, cells, field, k)
            names = leading[field].astype(str)
            names = leading["name"].fillna(names) if "name" in leading else names
            frame[column] = names.groupby(leading["group"]).agg(", ".join)
    return frame


def user_groups(posts: Posts, layout: Layout, cells: np.ndarray) -> pd.DataFrame:
    tables = layout.shapes.split(cells)
    joint = tables["pi"] * tables["theta"]
    return pd.DataFrame(
        joint / joint.sum(axis=1, keepdims=True), posts.ids["user"].ids, group_columns(layout)
    )


def word_sources(posts: Posts, layout: Layout, cells: np.ndarray) -> pd.DataFrame:
    eta = to_tables(layout, cells, ["eta"])["eta"]
    shares = {
        f"from {source}": column
        for source, column in zip((*layout.spec.sources, "group"), eta.T, strict=True)
    }
    return pd.DataFrame(labelled(posts, "place", np.arange(len(eta))) | shares).set_index("place")
