"""Ids on the outside, row numbers on the inside."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from recbase.errors import InputError, listing


def is_many(value: object) -> bool:
    """Whether `value` is a collection of ids, not one id."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def as_list(value: Any) -> list[Any]:
    return list(value) if is_many(value) else [value]


class Vocabulary:
    """The distinct ids of one kind of thing. Ids are opaque: `007`, `7` and `NA` all differ."""

    def __init__(self, kind: str, ids: Iterable[Any]) -> None:
        self.kind = kind
        self.ids = pd.Index(ids, name=kind, tupleize_cols=False)

    @classmethod
    def encode(cls, kind: str, values: Any) -> tuple["Vocabulary", np.ndarray]:
        """The ids in order of first appearance, and each value's row (-1 where it is missing)."""
        rows, ids = pd.factorize(values)
        if isinstance(ids, pd.CategoricalIndex | pd.Categorical):
            ids = ids.astype(ids.categories.dtype)
        return cls(kind, ids), rows.astype(np.int32)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Vocabulary({self.kind!r}, {len(self):,} ids: {listing(self.ids, 3)})"

    @cached_property
    def _row_of(self) -> dict[Any, int]:
        ids = self.ids.tolist()
        rows = range(len(ids))
        # Files and command lines hold text, DataFrames often numbers: 7 finds "7" and the reverse.
        return dict(zip(map(str, ids), rows, strict=True)) | dict(zip(ids, rows, strict=True))

    def find(self, ids: Iterable[Any]) -> np.ndarray:
        """The row of each id, or -1."""
        row_of = self._row_of
        rows = [row_of[id_] if id_ in row_of else row_of.get(str(id_), -1) for id_ in ids]
        return np.array(rows, np.int32)

    def rows(self, ids: Any) -> np.ndarray:
        """The rows of one id or several, all of which must be known."""
        ids = as_list(ids)
        rows = self.find(ids)
        if (rows < 0).any():
            unknown = (ids[at] for at in np.flatnonzero(rows < 0))
            raise InputError(
                f"Unknown {self.kind}: {listing(unknown, 5)}. "
                f"The {len(self):,} known ones start with {listing(self.ids[:5])}."
            )
        return rows

    def mask(self, candidates: Any, exclude: Any) -> np.ndarray | None:
        """Which rows may be listed, or None if neither limit is given."""
        if candidates is None and exclude is None:
            return None
        allowed = np.full(len(self), candidates is None)
        for ids, value in ((candidates, True), (exclude, False)):
            allowed[self.rows([] if ids is None else ids)] = value
        return allowed

    def labels(self, rows: np.ndarray) -> pd.Index:
        """The id of each row, and None for -1."""
        if (rows >= 0).all():
            return self.ids[rows]
        return pd.Index(np.append(self.ids.to_numpy(object), [None])[rows], object, name=self.kind)

    def translate(self, other: "Vocabulary", rows: np.ndarray) -> np.ndarray:
        """Rows of `other` as rows of this vocabulary; -1 for missing and unknown ids."""
        if other is self:
            return rows
        return np.append(self.find(other.ids.tolist()), np.int32(-1))[rows]

    def compact(self, rows: np.ndarray) -> tuple["Vocabulary", np.ndarray]:
        """Only the ids that `rows` uses, in their present order, and `rows` renumbered."""
        used = np.zeros(len(self) + 1, bool)
        used[rows] = True
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        renumbered[-1] = -1
        return Vocabulary(self.kind, self.ids[used[:-1]]), renumbered[rows]
