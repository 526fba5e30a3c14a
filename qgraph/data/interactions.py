"""Distinct (user, item) pairs as integer arrays, with the ids that they stand for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from recbase.display import Card, Displayed
from recbase.errors import require_count
from recbase.indicator import indicator
from recbase.tables.report import Report
from recbase.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False, repr=False)
class Interactions(Displayed):
    """One row for each distinct (user, item) pair. Get one from `qgraph.read_interactions`."""

    users: Vocabulary
    items: Vocabulary
    user: np.ndarray  # [rows]
    item: np.ndarray  # [rows]
    report: Report
    time: np.ndarray | None = None  # [rows]; only the order matters
    titles: pd.Series | None = None  # by item id
    in_sequence: bool = False  # whether each user's rows were listed in an order of their own

    def __len__(self) -> int:
        return len(self.user)

    def _card(self) -> Card:
        users, items = self.shape
        title = f"{len(self):,} interactions, {users:,} users, {items:,} items"
        return Card(title, self.report.lines)

    def _preview(self) -> list[pd.DataFrame]:
        return [self.select(np.arange(len(self)) < 5).to_frame()]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users), len(self.items)

    @cached_property
    def matrix(self) -> csr_array:
        """The binary users x items matrix R."""
        return indicator(self.user, self.item, self.shape)

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame({"user": self.users.ids[self.user], "item": self.items.ids[self.item]})
        return frame if self.time is None else frame.assign(time=self.time)

    def select(self, keep: np.ndarray, reason: str | None = None) -> "Interactions":
        """The rows that the mask keeps, numbered as before; `reason` is why the others go."""
        if keep.all():
            return self
        report = self.report.drop(len(self) - int(keep.sum()), reason or "in another split")
        time = None if self.time is None else self.time[keep]
        return replace(self, user=self.user[keep], item=self.item[keep], time=time, report=report)

    def compact(self) -> "Interactions":
        """Without the users and items that have no rows."""
        users, user = self.users.compact(self.user)
        items, item = self.items.compact(self.item)
        titles = None if self.titles is None else self.titles.reindex(items.ids)
        return replace(self, users=users, items=items, user=user, item=item, titles=titles)

    def filter(self, min_count: int = 1, max_count: int | None = None) -> "Interactions":
        """Drop users and items with too few or too many rows, together, until none is left."""
        require_count("min_count", min_count)
        if max_count is not None:
            require_count("max_count", max_count, least=min_count)
        most = max_count or len(self)
        bounds = f"under {min_count}" + (f" or over {max_count}" if max_count else "")
        data = self
        while True:
            counts = [np.bincount(rows)[rows] for rows in (data.user, data.item)]
            keep = (np.minimum(*counts) >= min_count) & (np.maximum(*counts) <= most)
            if keep.all():
                return data.compact()
            data = data.select(keep, f"user or item has {bounds} rows")

    def matrix_in(self, users: Vocabulary, items: Vocabulary) -> csr_array:
        """R in another numbering, without unknown users; unknown items take extra columns."""
        user = users.translate(self.users, self.user)
        item = items.translate(self.items, self.item)
        item = np.where(item < 0, len(items) + self.item, item)[user >= 0]
        width = max(len(items), item.max(initial=0) + 1)
        return indicator(user[user >= 0], item, (len(users), width))
