"""The one-word joint p(user, place, time, activity), averaged over draws or restarts.

Group labels mean something else in each of those, so joints are averaged, never tables. Queries
run on the host: they are small and irregular, and so never wait for a compiler.
Axes: q query, k draw, g group, u user, l place, t time slot.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from uem.model.layout import Layout
from uem.model.spec import GROUP_TABLES, SOURCE_TABLES
from uem.model.tables import SMALLEST, to_tables

AXIS = {"user": "u", "place": "l", "time": "t"}

Given = Mapping[str, np.ndarray]  # the row [q] of some of the fields
Operand = tuple[np.ndarray, str]  # an array and its axes


def _at(table: np.ndarray, axes: str, given: Given) -> Operand:
    """`table` at each query's values of the given fields, whose axes become the one axis q."""
    rows = {AXIS[field]: values for field, values in given.items() if field in AXIS}
    index = tuple(rows.get(axis, slice(None)) for axis in axes)
    return table[index], "".join(dict.fromkeys("q" if axis in rows else axis for axis in axes))


@dataclass(frozen=True, eq=False)
class Source:
    """A table of words by another field, in each draw: a floor in each row, and what exceeds it."""

    layout: Layout
    field: str
    cells: np.ndarray  # [k, cells]: times a word's centre, the probability of that word

    @cached_property
    def centre(self) -> np.ndarray:
        return self.layout.spec.centre("activity")

    @cached_property
    def floor(self) -> np.ndarray:
        """[k, rows]"""
        row, word = self.layout.row_and_word(self.field)
        is_rest = word == self.layout.spec.words
        floor = np.zeros((len(self.cells), self.layout.spec.size(self.field)))
        floor[:, row[is_rest]] = self.cells[:, is_rest]
        return floor

    @cached_property
    def excess(self) -> csr_array:
        """[k * rows, words]"""
        row, word = self.layout.row_and_word(self.field)
        draws, seen = len(self.cells), word < self.layout.spec.words
        lengths = np.bincount(row[seen], minlength=self.floor.shape[1])
        starts = np.append(0, np.tile(lengths, draws).cumsum())
        values = (self.cells[:, seen] - self.floor[:, row[seen]]).ravel()
        shape = self.floor.size, self.layout.spec.words
        return csr_array((values, np.tile(word[seen], draws), starts), shape)

    @cached_property
    def peak(self) -> np.ndarray:
        """[k, rows], no less than the probability of any word of each row."""
        row, word = self.layout.row_and_word(self.field)
        largest = self.cells * np.append(self.centre, self.centre.max())[word]
        return np.maximum.reduceat(largest, np.flatnonzero(np.diff(row, prepend=-1)), axis=1)

    def of_word(self, word: np.ndarray, given: Given) -> Operand:
        if self.field in given:
            cell = self.layout.cell(self.field, given[self.field], word)
            return self.cells[:, cell] * self.centre[word], "kq"
        every_row = np.arange(self.floor.shape[1])
        cell = self.layout.cell(self.field, every_row, word[:, None])
        return self.cells[:, cell] * self.centre[word, None], "kq" + AXIS[self.field]

    def spread(self, mass: np.ndarray, row: np.ndarray | None) -> np.ndarray:
        """[q, words] over the centre, from each row's mass [q, k, rows] or the given's [q, k]."""
        queries, (draws, rows) = len(mass), self.floor.shape
        if row is None:
            flat = mass.reshape(queries, -1)
            return flat @ self.excess + (flat @ self.floor.ravel())[:, None]
        columns = (np.arange(draws) * rows + row[:, None]).ravel()
        picks = csr_array(
            (mass.ravel(), columns, np.arange(queries + 1) * draws), (queries, draws * rows)
        )
        return (picks @ self.excess).toarray() + (picks @ self.floor.ravel())[:, None]


@dataclass(frozen=True, eq=False)
class Mixture:
    theta: np.ndarray  # [k, g], divided by the number of draws
    by_group: dict[str, np.ndarray]  # [k, g, size] for each field
    eta: np.ndarray  # [k, l, sources + 1], the group last
    sources: tuple[Source, ...]
    calendars: np.ndarray | None  # [k, u, t]; a group's slots are then the mean of its users'

    @classmethod
    def of(cls, layout: Layout, log_draws: np.ndarray) -> "Mixture":
        cells = np.maximum(np.exp(log_draws, dtype=np.float64), SMALLEST)
        tables = to_tables(layout, cells, ["theta", "eta", *GROUP_TABLES.values()])
        parts = layout.shapes.split(cells)
        sources = tuple(
            Source(layout, field, parts[SOURCE_TABLES[field]] / layout.cell_mass[field])
            for field in layout.spec.sources
        )
        by_group = {field: tables[name].copy() for field, name in GROUP_TABLES.items()}
        calendars = by_group["time"] if layout.spec.calendar == "user" else None
        if calendars is not None:
            by_group["time"] = by_group["user"] @ calendars
        return cls(tables["theta"] / len(cells), by_group, tables["eta"], sources, calendars)

    def size(self, field: str) -> int:
        return self.by_group[field].shape[-1]

    def with_users(self, pi: np.ndarray, calendars: np.ndarray | None) -> "Mixture":
        return replace(self, by_group=self.by_group | {"user": pi}, calendars=calendars)

    def without_users(self) -> "Mixture":
        """One in which knowing the user tells nothing."""
        return self.with_users(np.full_like(self.by_group["user"], 1 / self.size("user")), None)

    def _sum(
        self, given: Given, queries: int, source: int | None, more: list[Operand], output: str
    ) -> np.ndarray:
        """The product of a post's factors, with its switch at `source`, summed to `output`."""
        operands = list(more)
        if source is not None and self.sources:
            operands.append(_at(self.eta[:, :, source], "kl", given))
        # A field that is not given, and that nothing else depends on, sums to one.
        used = output + "".join(axes for _, axes in operands)
        fields = [field for field, axis in AXIS.items() if field in given or axis in used]
        operands.append((np.broadcast_to(self.theta, (queries, *self.theta.shape)), "qkg"))
        for field in fields:
            if field == "time" and "user" in fields and self.calendars is not None:
                operands.append(_at(self.calendars, "kut", given))
            else:
                operands.append(_at(self.by_group[field], "kg" + AXIS[field], given))
        arrays, axes = zip(*operands, strict=True)
        return np.einsum(f"{','.join(axes)}->{output}", *arrays, optimize=("greedy", 2**40))

    def joint(
        self, given: Given, queries: int, asked: Sequence[str] = (), by_draw: bool = False
    ) -> np.ndarray:
        """p(given, asked) [q, *asked], for asked fields other than the activity.

        With `by_draw` the draws are a last axis, which sums to the same.
        """
        output = "q" + "".join(AXIS[field] for field in asked) + "k" * by_draw
        if "activity" not in given:
            return self._sum(given, queries, None, [], output)
        word = given["activity"]
        factors = [source.of_word(word, given) for source in self.sources]
        factors.append((self.by_group["activity"][:, :, word], "kgq"))
        return self._over_sources(given, queries, factors, output)

    def ceiling(self, given: Given, queries: int, asked: Sequence[str]) -> np.ndarray:
        """[q, *asked], a bound on p(given, asked, activity) that no activity exceeds."""
        factors = [_at(source.peak, "k" + AXIS[source.field], given) for source in self.sources]
        factors.append((self.by_group["activity"].max(axis=2), "kg"))
        return self._over_sources(
            given, queries, factors, "q" + "".join(map(AXIS.__getitem__, asked))
        )

    def _over_sources(
        self, given: Given, queries: int, factors: list[Operand], output: str
    ) -> np.ndarray:
        terms = (
            self._sum(given, queries, at, [factor], output) for at, factor in enumerate(factors)
        )
        return sum(terms, np.zeros(()))

    def activities(self, given: Given, queries: int) -> np.ndarray:
        """p(given, activity) [q, words]."""
        sigma = self.by_group["activity"]
        mass = self._sum(given, queries, len(self.sources), [], "qkg")
        total = mass.reshape(queries, -1) @ sigma.reshape(-1, sigma.shape[2])
        for at, source in enumerate(self.sources):
            row = given.get(source.field)
            output = "qk" + (AXIS[source.field] if row is None else "")
            total += source.centre * source.spread(self._sum(given, queries, at, [], output), row)
        return total

    def numbers_a_query(self, given: Given, asked: Sequence[str]) -> int:
        """About how many numbers are held at once, so that callers can size their blocks."""
        draws, groups = self.theta.shape
        free = {*asked, *(source.field for source in self.sources), *["place"] * bool(self.sources)}
        sizes = sorted(self.size(field) for field in free & AXIS.keys() - given.keys())
        return draws * (groups * int(np.prod(sizes[:-1])) + sum(sizes))
