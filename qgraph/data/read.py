"""Interactions from files, folders, DataFrames and sparse matrices."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from qgraph.data.interactions import Interactions
from recbase.errors import InputError
from recbase.tables.cells import plain_numbers, read_ids, read_numbers
from recbase.tables.names import NAME_COLUMNS, TIME_COLUMNS, USER_COLUMNS
from recbase.tables.read import Source, known_names, read_side_table, read_table
from recbase.tables.report import Report
from recbase.tables.table import Column, Table
from recbase.tables.times import read_times

ITEM_KINDS = "item movie product book song track artist business venue poi place game anime article"
USUAL = {
    "user": USER_COLUMNS,
    "item": [
        *(kind + ending for ending in ("id", "", "name") for kind in ITEM_KINDS.split()),
        *("iid", "asin", "isbn", "sku", "locationid", "アイテムid", "アイテム", "商品id", "商品"),
    ],
    "rating": [
        "rating",
        "ratings",
        "stars",
        "score",
        "overall",
        "label",
        "liked",
        "clicked",
        "評価",
    ],
    "time": TIME_COLUMNS,
}
TITLE_USUAL = {"item": [*USUAL["item"], "id"], "title": ["title", "movietitle", *NAME_COLUMNS]}
PARTS = ("train", "valid", "test", "ratings")


def read_interactions(
    source: Any,
    user: Column = None,
    item: Column = None,
    *,
    rating: Column = None,
    time: Column = None,
    min_rating: float | None = None,
    min_count: int = 1,
    max_count: int | None = None,
    titles: Source | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    date_order: str | None = None,
) -> Interactions:
    """Read a file, a list or folder of files, a DataFrame, or a users x items sparse matrix.

    Columns go by name or position, and are recognised if they have usual names. Rows rated 0 or
    less are not interactions; `min_rating` keeps only ratings of at least that. Repeated pairs
    are merged, and then `min_count` and `max_count` filter users and items. `titles` is a table
    of items and their titles. `.report` tells what was dropped, and why.

    >>> frame = pd.DataFrame({"User ID": ["a", "a", "b"], "movieId": [1, 1, 2]})
    >>> read_interactions(frame)
    2 interactions, 2 users, 2 items
      DataFrame: kept 2 of 3 rows
      dropped 1: repeat of an earlier user and item
      user is column 'User ID', item is column 'movieId'
    """
    given = {"user": user, "item": item, "rating": rating, "time": time}
    known = known_names(USUAL, given.values())
    parts, lists = [], user is None and item is None
    for part in _sources(source):
        table = read_table(part, known, header=header, encoding=encoding, sheet=sheet, lists=lists)
        parts.append(_of_table(table, given, min_rating, date_order))
    data = _merge_repeats(parts[0] if len(parts) == 1 else _join(parts))
    data = data.filter(min_count, max_count) if (min_count, max_count) != (1, None) else data
    return _with_titles(data.compact() if data.report.dropped else data, titles, encoding)


def as_interactions(data: Any) -> Interactions:
    return data if isinstance(data, Interactions) else read_interactions(data)


def _sources(source: Any) -> Sequence[Source]:
    if scipy.sparse.issparse(source):
        entries = scipy.sparse.csr_array(source).tocoo()
        return [pd.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})]
    if isinstance(source, list | tuple) and source:
        return [part for each in source for part in _sources(each)]
    if not (isinstance(source, str | Path) and Path(source).is_dir()):
        return [source]
    files = sorted(Path(source).iterdir())
    found = [file for part in PARTS for file in files if file.name.split(".")[0].lower() == part]
    found = found or [file for file in files if ".inter" in file.suffixes]
    if not found and len(files) != 1:
        raise InputError(f"{source} has no train, test, ratings or .inter file. Name the file.")
    return found or files


def _layout(table: Table) -> dict[str, int]:
    """Without a header: user, item, then a rating, a time, or both in either order."""
    if table.filled_width > 4:
        return {}
    first = table.cells[0].head(100).astype("str").tolist()
    if table.filled_width > 2 and len(first) > 2 and first == list(map(str, range(len(first)))):
        return {}  # this may be a column of row numbers
    layout = {"user": 0, "item": 1} if table.width > 1 else {}
    for at in range(2, table.filled_width):
        cells = table.cells[at].head(100).astype("str")
        small = cells.str.fullmatch(r"\s*(-?\d{1,7}([.,]\d+)?)?\s*").mean() > 0.5
        layout.setdefault("rating" if small else "time", at)
    return layout


def _of_table(
    table: Table, given: dict[str, Column], min_rating: float | None, date_order: str | None
) -> Interactions:
    # The rest of a layout means nothing once the user has moved its first columns.
    usual_places = all(
        str(given[role]) in ("None", at) for role, at in (("user", "0"), ("item", "1"))
    )
    layout = _layout(table) if usual_places and table.names is None else {}
    required = ["user", "item"] + ["rating"] * (min_rating is not None)
    columns = table.columns(given, USUAL, layout, required)
    roles = ", ".join(f"{role} is {column.name}" for role, column in columns.items())
    report = table.report.note("each line is a user and their items" if table.is_lists else roles)
    time = None
    if "time" in columns:
        try:
            time = _order_in_time(columns["time"], date_order)
        except InputError as error:
            if given["time"] is not None:
                raise
            report = report.note(f"times were left out, which only splits by time need: {error}")
    with ThreadPoolExecutor() as pool:  # Arrow hashes without holding Python's lock
        (users, user), (items, item) = pool.map(lambda r: read_ids(r, columns[r]), ("user", "item"))
    in_sequence = table.is_lists and not _is_sorted_by_item(user, item, items.ids)
    data = Interactions(users, items, user, item, report, time, in_sequence=in_sequence)
    complete = (user >= 0) & (item >= 0)
    data = data.select(complete, "no user or no item")
    if "rating" not in columns:
        return data
    ratings = read_numbers(columns["rating"], below_1000=min_rating is None)[complete]
    if min_rating is None:
        return data.select(~(ratings <= 0), "rated 0 or less")
    return data.select(ratings >= min_rating, f"not rated at least {min_rating:g}")


def _is_sorted_by_item(user: np.ndarray, item: np.ndarray, ids: pd.Index) -> bool:
    """As text or as numbers, upwards or downwards."""
    keys = ids.argsort().argsort(), pd.to_numeric(ids, errors="coerce").to_numpy(float)
    steps = (np.diff(key[item])[np.diff(user) == 0] for key in keys)
    return any((step >= 0).all() or (step <= 0).all() for step in steps)


def _order_in_time(column: pd.Series, date_order: str | None) -> np.ndarray:
    if (numbers := plain_numbers(column)) is not None:
        return numbers
    if (times := read_times(column, date_order)) is None:
        return read_numbers(column)
    return (times.instants - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def _join(parts: list[Interactions]) -> Interactions:
    def joined(kind: str, ids: list[pd.Index], rows: list[np.ndarray]) -> tuple[Any, np.ndarray]:
        vocabulary, merged = read_ids(kind, pd.Series(ids[0].append(ids[1:])))
        starts = np.cumsum([0, *map(len, ids)])
        return vocabulary, merged[
            np.concatenate([r + at for r, at in zip(rows, starts[:-1], strict=True)])
        ]

    users, user = joined("user", [p.users.ids for p in parts], [p.user for p in parts])
    items, item = joined("item", [p.items.ids for p in parts], [p.item for p in parts])
    times = [part.time for part in parts if part.time is not None]
    time = np.concatenate(times) if len(times) == len(parts) else None
    report, in_sequence = Report.join([p.report for p in parts]), all(p.in_sequence for p in parts)
    return Interactions(users, items, user, item, report, time, in_sequence=in_sequence)


def _merge_repeats(data: Interactions) -> Interactions:
    """Each pair keeps its first row, with its earliest time."""
    pair = data.user.astype(np.int64) * len(data.items) + data.item
    ordered = np.sort(pair)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeated):
        return data
    # Hashing is slow, so a small table of flags first rules out most of the rows.
    flags = np.zeros(2**22, bool)
    flags[repeated & len(flags) - 1] = True
    suspects = np.flatnonzero(flags[pair & len(flags) - 1])
    group = pd.factorize(pair[suspects])[0]
    is_first = group > np.maximum.accumulate(np.append(-1, group[:-1]))
    if data.time is not None:
        earliest, time = data.time[suspects[is_first]], data.time.copy()
        np.fmin.at(earliest, group, data.time[suspects])
        time[suspects[is_first]] = earliest
        data = replace(data, time=time)
    keep = np.ones(len(data), bool)
    keep[suspects] = is_first
    return data.select(keep, "repeat of an earlier user and item")


def _with_titles(data: Interactions, source: Source | None, encoding: str | None) -> Interactions:
    if source is None:
        return data
    table = read_side_table(source, TITLE_USUAL, encoding)
    worded = [at for at in range(1, table.width) if plain_numbers(table.cells[at].head(20)) is None]
    layout = {"item": 0, "title": worded[0]} if worded else {}
    columns = table.columns(dict.fromkeys(TITLE_USUAL), TITLE_USUAL, layout, list(TITLE_USUAL))
    rows = data.items.translate(*read_ids("item", columns["item"]))
    if (rows < 0).all():
        raise InputError(f"{table.report.source} names none of the items.")
    titles = np.full(len(data.items), None, object)
    titles[rows[rows >= 0]] = (
        columns["title"].astype("str").str.strip().to_numpy(na_value=None)[rows >= 0]
    )
    return replace(data, titles=pd.Series(titles, data.items.ids, "str"))
