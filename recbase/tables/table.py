"""A table whose columns are found by what they mean."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

import pandas as pd

from recbase.errors import InputError, listing
from recbase.tables.report import Report

Column = str | int | None  # a name, a position from 0, or None to recognise it


def plain_name(name: object) -> str:
    """`User ID`, `userId` and RecBole's `user_id:token` are all `userid`."""
    text = unicodedata.normalize("NFKC", str(name)).casefold()
    return re.sub(r":(token|float)(_seq)?\s*$|[\W_]", "", text)


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` has numbered columns, and is indexed by row numbers as the user would see them."""

    cells: pd.DataFrame
    names: list[str] | None
    report: Report
    header_is_a_guess: bool = False
    is_lists: bool = False  # it came as lines of a key and its values, and is now two columns

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    @property
    def filled_width(self) -> int:
        """Without the empty last column that a separator at the end of every line makes."""
        return self.width - all(
            isinstance(cell, str) and not cell for cell in self.cells[self.width - 1].head(1000)
        )

    def describe(self) -> str:
        if self.names is not None:
            return f"Its columns are {listing(self.names, 40)}"
        return f"It has no header, and its first row is {listing(self.cells.iloc[0], 40)}"

    def columns(
        self,
        given: Mapping[str, Column],
        usual: Mapping[str, Sequence[str]],
        layout: Mapping[str, int] | None = None,
        required: Sequence[str] = (),
    ) -> dict[str, pd.Series]:
        """The column of each role that has one, named for messages.

        A role's column is the one `given`, or else has the first of its `usual` names that
        occurs, or, without a header, stands where `layout` says. Giving "" means there is none.
        """
        found = {
            role: self._position(role, column)
            for role, column in given.items()
            if column is not None and column != ""
        }
        plain = [plain_name(name) for name in self.names or []]
        for role in (role for role, column in given.items() if column is None):
            if self.names is None:
                candidates = [layout[role]] if layout and role in layout else []
            else:
                candidates = [self._only(name, plain) for name in usual[role] if name in plain]
            free = [at for at in candidates if at not in found.values()]
            if free:
                found[role] = free[0]
        for role in required:
            if role not in found:
                raise self.missing(role)
        if len({found[role] for role in required}) < len(required):
            raise InputError(f"{' and '.join(required)} must be different columns.")
        named = {*map(plain_name, given.values()), *(n for names in usual.values() for n in names)}
        if self.header_is_a_guess and named.isdisjoint(plain):
            raise InputError(
                f"{self.report.source}: is the first row, {listing(self.names or [])}, a header? "
                "Say so with header=True or False (--header or --no-header)."
            )
        return {role: self._column(at) for role, at in found.items()}

    def missing(self, role: str) -> InputError:
        hint = " If those are data, pass header=False (--no-header)." if self.names else ""
        return InputError(
            f"{self.report.source}: found no {role} column. {self.describe()}. "
            f"Give its name, or its position from 0, with {role}= (--{role}).{hint}"
        )

    def label(self, at: int) -> str:
        return f"column {self.names[at]!r}" if self.names else f"column {at}"

    def _column(self, at: int) -> pd.Series:
        column = self.cells[at].rename(self.label(at))
        column.attrs["source"] = self.report.source
        return column

    def _only(self, name: str, names: list[str]) -> int:
        first, *others = (at for at, other in enumerate(names) if other == name)
        if any(not self.cells[first].equals(self.cells[at]) for at in others):
            raise InputError(
                f"{self.report.source}: columns {first} and {others[0]} are both called "
                f"{name!r}. Say which to use by its position."
            )
        return first

    def _position(self, role: str, column: str | int) -> int:
        if str(column) in (self.names or []):
            return self._only(str(column), self.names or [])
        if isinstance(column, str):
            plain = [plain_name(name) for name in self.names or []]
            if plain_name(column) in plain:
                return self._only(plain_name(column), plain)
        if isinstance(column, Integral | str) and re.fullmatch(r"-?\d+", str(column)):
            at = int(column)
            if -self.width <= at < self.width:
                return at % self.width
        raise InputError(
            f"{self.report.source} has no column {column!r} for the {role}. {self.describe()}."
        )
