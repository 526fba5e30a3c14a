"""Every table of a model as one flat vector of cells, each of which belongs to one Dirichlet row.

So one line updates, draws or scores all the tables at once. Two of them need a word:

- A source's table, such as places x words, has a cell for each observed pair, and one more in
  each row for all its other words together. The sum of Dirichlet components is a component of a
  smaller Dirichlet, so nothing is approximated.
- eta is split into "time or not" and "which of the rest". Under a Dirichlet the two are
  independent, and posts with no time, which inform only the second, stay conjugate.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from uem.data.posts import Posts
from uem.model.spec import GROUP_TABLES, SOURCE_TABLES, Spec


class Shapes(NamedTuple):
    """What jitted code needs to know of a layout."""

    tables: tuple[tuple[str, tuple[int, ...]], ...]
    sources: tuple[str, ...]
    calendar: str
    rows: int

    def split(self, cells: Any) -> dict[str, Any]:
        """Views of the last axis of `cells` as tables. Those of groups have their rows last."""
        tables, start = {}, 0
        for name, shape in self.tables:
            tables[name] = cells[..., start : start + prod(shape)].reshape(cells.shape[:-1] + shape)
            start += prod(shape)
        return tables

    @property
    def groups(self) -> int:
        return dict(self.tables)["theta"][0]


class Rows(NamedTuple):
    """The Dirichlet rows of the flat vector."""

    of_cell: Any  # [cells]
    prior: Any  # [cells]


@dataclass(frozen=True, eq=False)
class Layout:
    spec: Spec
    pairs: dict[str, np.ndarray]  # by source: sorted row * (words + 1) + word; `words` is the rest

    @classmethod
    def of(cls, spec: Spec, posts: Posts, dense: bool = False) -> "Layout":
        """Cells for the pairs that `posts` has, or with `dense` for all of them."""
        pairs, stride = {}, spec.words + 1
        for field in spec.sources:
            size, row = spec.size(field), posts.rows(field, by_token=True).astype(np.int64)
            if dense:
                keys = (np.arange(size)[:, None] * stride + np.arange(spec.words)).ravel()
            else:
                keys = np.sort((row * stride + posts.activity)[row >= 0])
                keys = keys[np.diff(keys, prepend=-1) > 0]
            has_rest = np.bincount(keys // stride, minlength=size) < spec.words
            pairs[field] = np.sort(np.append(keys, np.flatnonzero(has_rest) * stride + spec.words))
        return cls(spec, pairs)

    def row_and_word(self, field: str) -> tuple[np.ndarray, np.ndarray]:
        return np.divmod(self.pairs[field], self.spec.words + 1)

    @cached_property
    def cell_mass(self) -> dict[str, np.ndarray]:
        """The prior's centre, summed over each cell's words; they share the cell in proportion."""
        masses, centre = {}, np.append(self.spec.centre("activity"), 0)
        for field in self.spec.sources:
            row, word = self.row_and_word(field)
            rest = centre.sum() - np.bincount(row, centre[word])
            masses[field] = np.where(word < self.spec.words, centre[word], rest[row])
        return masses

    def share(self, field: str, cell: np.ndarray, word: np.ndarray) -> np.ndarray:
        """Each word's share of its cell."""
        return self.spec.centre("activity")[word] / self.cell_mass[field][cell]

    @cached_property
    def _last_cells(self) -> dict[str, np.ndarray]:
        rows = {field: self.row_and_word(field)[0] for field in self.spec.sources}
        return {field: np.cumsum(np.bincount(row)) - 1 for field, row in rows.items()}

    def cell(self, field: str, row: np.ndarray, word: np.ndarray) -> np.ndarray:
        """The position, within a source's table, of the cell that holds each (row, word)."""
        keys, wanted = self.pairs[field], row.astype(np.int64) * (self.spec.words + 1) + word
        found = np.searchsorted(keys, wanted)
        return np.where(keys[found] == wanted, found, self._last_cells[field][row]).astype(np.int32)

    @cached_property
    def _tables(self) -> dict[str, tuple[np.ndarray, Any]]:
        """For each table, the row of each cell and its prior."""
        spec, prior = self.spec, self.spec.prior
        groups, places = np.arange(spec.groups), np.arange(spec.places)[:, None]
        tables: dict[str, tuple[np.ndarray, Any]] = {"theta": (0 * groups, prior.theta)}
        for field, name in GROUP_TABLES.items():
            owners = groups if name in spec.group_tables else np.arange(spec.users)
            rows = np.broadcast_to(owners, (spec.size(field), len(owners)))
            tables[name] = rows, spec.concentration(name)[:, None]
        for field in spec.sources:
            name = SOURCE_TABLES[field]
            tables[name] = (
                self.row_and_word(field)[0],
                getattr(prior, name) * self.cell_mass[field],
            )
        rest = 1 + sum(field != "time" for field in spec.sources)
        tables["eta_rest"] = np.broadcast_to(places, (spec.places, rest)), prior.eta
        if "time" in spec.sources:
            tables["eta_time"] = (
                np.broadcast_to(places, (spec.places, 2)),
                prior.eta * np.array([1, rest]),
            )
        return tables

    @cached_property
    def rows(self) -> Rows:
        of_cell, priors, count = [], [], 0
        for rows, prior in self._tables.values():
            of_cell.append(count + rows.ravel())
            priors.append(np.broadcast_to(prior, rows.shape).ravel())
            count += int(rows.max()) + 1
        return Rows(
            np.concatenate(of_cell, dtype=np.int32), np.concatenate(priors, dtype=np.float32)
        )

    @cached_property
    def shapes(self) -> Shapes:
        tables = tuple((name, rows.shape) for name, (rows, _) in self._tables.items())
        return Shapes(
            tables, self.spec.sources, self.spec.calendar, int(self.rows.of_cell.max()) + 1
        )

    @property
    def size(self) -> int:
        return len(self.rows.prior)

    def relabelling(self, order: np.ndarray) -> np.ndarray:
        """Indices that make group `order[g]` group g."""
        cells = np.arange(self.size)
        for name, table in self.shapes.split(cells).items():
            if name == "theta" or name in self.spec.group_tables:
                table[:] = table[..., order]
        return cells
