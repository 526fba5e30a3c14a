"""From a question in the user's own ids to a Query, and from its answer to a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from recbase.errors import (
    InputError,
    require_choice,
    require_count,
    require_listable,
    require_positive,
)
from recbase.vocabulary import as_list, is_many
from uem.data.clustering import chord, on_sphere
from uem.data.posts import FIELDS, Posts
from uem.posterior.mixture import Mixture
from uem.posterior.query import Query, answer, probability_by_draw


def _asked(target: Any, given: Mapping[str, Any], posts: Posts) -> tuple[str, ...]:
    targets = as_list(target)
    for name in targets or [None]:
        require_choice("The target", name, [*FIELDS, "experience"])
    for field in (*targets, *given):
        if field in FIELDS and not len(posts.ids[field]):
            raise InputError(f"No post had any {field}, so it can be neither given nor asked.")
    if "experience" in targets:
        targets += [field for field in FIELDS[1:] if field not in given and len(posts.ids[field])]
    asked = tuple(field for field in FIELDS if field in targets)
    if not asked or given.keys() & set(asked):
        raise InputError(f"{target!r} is asked for, so it cannot also be given.")
    return asked


def rows_of(posts: Posts, field: str, values: Any) -> np.ndarray:
    """Besides by its id, a place goes by its name, and a month by its number or first letters."""
    values, vocabulary, aliases = as_list(values), posts.ids[field], dict[str, Any]()
    if field == "place" and posts.place_details is not None and "name" in posts.place_details:
        names = posts.place_details["name"].dropna().drop_duplicates(keep=False)
        aliases = dict(zip(names.str.lower(), vocabulary.ids[names.index], strict=True))
    if field == "time" and posts.conventions.slots != "labels":
        first = {"month": 1, "hour": 0}.get(posts.conventions.slots)
        for at, slot in enumerate(vocabulary.ids):
            aliases |= {slot.lower(): slot, slot[:3].lower(): slot}
            aliases |= {} if first is None else {str(at + first): slot}
    unknown = vocabulary.find(values) < 0
    return vocabulary.rows(
        [aliases.get(str(v).lower(), v) if no else v for v, no in zip(values, unknown, strict=True)]
    )


def located(places: pd.DataFrame | None) -> pd.DataFrame:
    """Those of `places` that have coordinates, which some must."""
    if places is None or "lat" not in places or places["lat"].isna().all():
        raise InputError("The places have no coordinates. Read the posts with places=.")
    return places.dropna(subset=["lat", "lon"])


def allowed_places(
    posts: Posts, candidates: Any, exclude: Any, near: Any, within: float | None
) -> np.ndarray | None:
    places = posts.ids["place"]
    limits = (
        ids if ids is None else places.ids[rows_of(posts, "place", ids)]
        for ids in (candidates, exclude)
    )
    allowed = places.mask(*limits)
    if (near is None) != (within is None):
        raise InputError("near=(latitude, longitude) and within=metres go together.")
    if within is None:
        return allowed
    require_positive("within", within)
    point = pd.to_numeric(pd.Series(as_list(near)), errors="coerce").to_numpy(float)
    if point.shape != (2,) or not (np.abs(point) <= (90, 180)).all():
        raise InputError(f"near must be a latitude and a longitude, not {near!r}.")
    degrees = located(posts.place_details).reindex(range(len(places)))[["lat", "lon"]].to_numpy()
    close = np.linalg.norm(on_sphere(degrees) - on_sphere(point), axis=1) <= chord(within)
    return close if allowed is None else close & allowed


def build_query(
    posts: Posts,
    target: Any,
    conditions: Mapping[str, Any],
    visited: csr_array | None,
    allowed: np.ndarray | None,
) -> Query:
    conditions = {field: value for field, value in conditions.items() if value is not None}
    asked = _asked(target, conditions, posts)
    if allowed is not None and "place" not in asked:
        raise InputError("candidates, exclude and near limit places, but no place is asked for.")
    given = {field: rows_of(posts, field, value) for field, value in conditions.items()}
    lengths = {len(given[field]) for field, value in conditions.items() if is_many(value)}
    if len(lengths) > 1:
        raise InputError("Lists of conditions are answered row by row, so must be of equal length.")
    size = lengths.pop() if lengths else 1
    given = {field: np.broadcast_to(rows, size) for field, rows in given.items()}
    hidden = visited[given["user"]] if visited is not None and "user" in given else None
    return Query(asked, given, size, hidden, allowed)


def labelled(posts: Posts, field: str, rows: np.ndarray) -> dict[str, Any]:
    """A column of ids and, for places, whatever else is known of them."""
    columns = {field: posts.ids[field].ids[rows]}
    if field == "place" and posts.place_details is not None:
        columns |= {str(name): values.array[rows] for name, values in posts.place_details.items()}
    return columns


def answer_table(
    posts: Posts, mixture: Mixture, query: Query, k: int, interval: tuple[Mixture, float] | None
) -> pd.DataFrame:
    """The conditions, rank, the asked fields and probability; low and high with an `interval`."""
    require_count("k", k)
    sizes = [mixture.size(field) for field in query.asked]
    require_listable(query.size, min(k, np.prod(sizes, dtype=float)))
    row, rank, column, probability = answer(mixture, query, k).entries()
    given = {field: rows[row] for field, rows in query.given.items()}
    answers = dict(zip(query.asked, np.unravel_index(column, sizes), strict=True))
    table: dict[str, Any] = {}
    for field, rows in given.items():
        table |= labelled(posts, field, rows)
    table["rank"] = rank
    for field, rows in answers.items():
        table |= labelled(posts, field, rows)
    table["probability"] = probability
    if interval is not None:
        draws, level = interval
        values = probability_by_draw(draws, given, answers)
        table["low"], table["high"] = np.quantile(
            values, [(1 - level) / 2, (1 + level) / 2], axis=1
        )
    return pd.DataFrame(table)
