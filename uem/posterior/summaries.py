"""The best run's posterior means, as tables that people can read. Groups count from 0."""

from typing import Any

import numpy as np
import pandas as pd

from recbase.errors import require_choice, require_count
from uem.data.posts import FIELDS, Posts
from uem.model.layout import Layout
from uem.model.tables import to_tables
from uem.posterior.landmarks import deviance, distinctive_words, place_labels, visitors
from uem.posterior.mixture import Mixture
from uem.posterior.recommending import labelled


def group_columns(layout: Layout) -> pd.Index:
    return pd.RangeIndex(layout.spec.groups, name="group")


def _by_group(layout: Layout, cells: np.ndarray, field: str) -> tuple[np.ndarray, np.ndarray]:
    """theta, and p(field | group) [groups, values]. Words count whichever source gave them."""
    mixture, groups = Mixture.of(layout, np.log(cells)[None]), layout.spec.groups
    if field != "activity":
        return mixture.theta[0], mixture.by_group[field][0]
    one_user_each = mixture.with_users(np.eye(groups)[None], None)
    joint = one_user_each.activities({"user": np.arange(groups)}, groups)
    return mixture.theta[0], joint / joint.sum(axis=1, keepdims=True)


def profile(posts: Posts, layout: Layout, cells: np.ndarray, field: str, k: int) -> pd.DataFrame:
    """Each group's k leading values, with their probability, and its lift over all groups'."""
    require_choice("field", field, [name for name in FIELDS if len(posts.ids[name])])
    require_count("k", k)
    theta, table = _by_group(layout, cells, field)
    overall = theta @ table
    merit = deviance(table, overall) if field == "activity" and len(table) > 1 else table
    leading = np.argsort(-merit, axis=1, kind="stable")[:, :k]
    group, position = np.indices(leading.shape).reshape(2, -1)
    value = leading.ravel()
    columns = {"group": group, "rank": position + 1, **labelled(posts, field, value)}
    probability = table[group, value]
    return pd.DataFrame(
        {**columns, "probability": probability, "lift": probability / overall[value]}
    )


def overview(posts: Posts, layout: Layout, cells: np.ndarray, k: int) -> pd.DataFrame:
    frame = pd.DataFrame({"share": layout.shapes.split(cells)["theta"]}, group_columns(layout))
    for field, column in (("place", "places"), ("time", "times"), ("activity", "activities")):
        if len(posts.ids[field]):
            leading = profile(posts, layout, cells, field, k)
            shown = leading[field].astype(str)
            shown = leading["name"].fillna(shown) if "name" in leading else shown
            frame[column] = shown.groupby(leading["group"]).agg(", ".join)
    return frame


def places(posts: Posts, layout: Layout, cells: np.ndarray, k: int) -> pd.DataFrame:
    require_count("k", k)
    tables, every = layout.shapes.split(cells), np.arange(posts.size("place"))
    joint = tables["phi"] * tables["theta"]
    columns = labelled(posts, "place", every) | {
        "name": place_labels(posts),
        "visitors": posts.visited.sum(axis=0).astype(int),
        "posts": np.bincount(posts.place, minlength=len(every)),
        "group": joint.argmax(axis=1),
        "group_share": joint.max(axis=1) / joint.sum(axis=1),
    }
    if len(posts.ids["time"]):
        counts = visitors(posts, "place", "time").sorted_indices()
        busiest = np.where(counts.sum(axis=1) > 0, counts.argmax(axis=1), -1)
        columns["busiest"] = posts.ids["time"].labels(busiest)
    if len(words := posts.ids["activity"].ids):
        best = distinctive_words(posts, "place", k)
        columns["activities"] = lists = [list[Any]() for _ in every]
        for row, word in zip(best["row"], words[best["word"]], strict=True):
            lists[row].append(word)
    return pd.DataFrame(columns).set_index("place")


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
