"""Where a grid of text starts: past any title, and with or without a header."""

import re
from collections.abc import Collection
from statistics import median_high
from typing import NamedTuple

from recbase.tables.table import plain_name

SAMPLE_ROWS = 200
TITLE_ROWS = 30

Rows = list[list[str]]


class Start(NamedTuple):
    first_row: int  # of data
    names: list[str] | None
    is_a_guess: bool = False


def count_names(row: list[str], known: Collection[str]) -> int:
    return len({plain_name(cell) for cell in row[:500] if len(cell) < 100}.intersection(known))


def filled(row: list[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def _has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


def find_start(rows: Rows, known: Collection[str], header: bool | None) -> Start:
    """`rows` are the grid's first, and `known` the plain column names that the caller can use."""
    rows = [[cell.strip() for cell in row] for row in rows]
    used = [at for at, row in enumerate(rows) if filled(row)]
    if not used:
        return Start(len(rows), None)
    named = max(used[:TITLE_ROWS], key=lambda at: count_names(rows[at], known))
    if header is not False and count_names(rows[named], known) >= 2:
        return Start(named + 1, rows[named])

    body = [rows[at] for at in used[len(used) // 2 :]]
    usual = median_high(map(filled, body))
    columns = [[row[at] for row in body if at < len(row) and row[at]] for at in range(usual)]
    numeric = [at for at, cells in enumerate(columns) if cells and all(map(_has_digit, cells))]

    def words_for_numbers(row: list[str]) -> list[bool]:
        return [not _has_digit(row[at]) for at in numeric if at < len(row) and row[at]]

    def is_title(row: list[str]) -> bool:
        odd = any(words_for_numbers(row)) or row[0].startswith("#")
        return filled(row) < usual and (filled(row) == 1 or odd)

    first = next((at for at in used[:TITLE_ROWS] if not is_title(rows[at])), used[0])
    row, rest = rows[first], [rows[at] for at in used if at > first]
    counts_up = len(row) > 1 and row == list(map(str, range(len(row))))
    if header is None and counts_up and rest and len(rest[0]) == len(row) and rest[0][0] != "0":
        return Start(first + 1, None)  # pandas' names for columns that have none
    if header is None:
        if numeric:
            header = bool(words_for_numbers(row)) and all(words_for_numbers(row))
        else:
            # All is text. Ids come back again and again; column names never do.
            recurs = any(a == b for other in rest for a, b in zip(row, other, strict=False))
            if not recurs and not any(map(_has_digit, row)):
                return Start(first + 1, row, is_a_guess=True)
    return Start(first + 1, row) if header else Start(first, None)
