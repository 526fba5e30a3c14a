"""Calendar dates as people spell them. Day and month are never swapped on a guess."""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from recbase.tables.cells import bad_cell

DATE_ORDERS = ("dmy", "mdy", "ymd")
MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
FILLER = re.compile(
    r".曜日|\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(of|at)\b"
)
JAPANESE_ERAS = {"昭和": 1925, "平成": 1988, "令和": 2018}


def _make(year: str, month: str | int, day: str) -> date | None:
    if len(year) in (2, 4) and len(day) <= 2:
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        with suppress(ValueError, OverflowError):
            return date(century + int(year), int(month), int(day))
    return None


def readings(text: str) -> tuple[date | None, ...]:
    """What lower-case `text` means under each of DATE_ORDERS; all the same if it is explicit."""
    for era, start in JAPANESE_ERAS.items():
        if found := re.match(rf"{era}(\d\d?|元)", text):
            text = f"{start + int(found[1].replace('元', '1'))}{text[found.end() :]}"
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)\b", r"\1-\2-\3", FILLER.sub(" ", text))
    numbers, words = re.findall(r"[0-9]+", text), re.findall(r"[^\W\d_年月日]+", text)
    if len(numbers) == 3 and not words:
        a, b, c = numbers
        explicit = len(a) == 4 or "年" in text
        return (
            (_make(a, b, c),) * 3 if explicit else (_make(c, b, a), _make(c, a, b), _make(a, b, c))
        )
    if len(numbers) == 2 and len(words) == 1 and len(words[0]) >= 3:
        month = next((at for at, name in enumerate(MONTHS, 1) if name.startswith(words[0])), 0)
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return (_make(year, month, day),) * 3
    return (None,) * 3


def with_first_days(text: pd.Series, column: pd.Series) -> pd.Series | None:
    """`2024-05`, `5/2024` or `may 2024` as the month's first day; None if most dates have days."""
    months = text.str.fullmatch(r"\d{4}[-/年] ?\d\d?月?|(\d\d?|[a-z]{3,9})[-/., ]+\d{4}")
    if 2 * months.sum() <= (text != "").sum():
        return None
    spellings = pd.Series(text[months].unique())
    spans = (spellings.str[2:4] + spellings.str[5:]).isin(
        f"{n:02}{(n + 1) % 100:02}" for n in range(100)
    )
    if spans.all() or spellings.str.fullmatch(r"\d{4}[-/][1-4]|[1-4][-/]\d{4}").all():
        problem = "may be a month, a quarter or a span of years. Write months like May 2024."
        raise bad_cell(column, months.to_numpy(), problem)
    year_first = text.str.replace(r"^(\w+)[-/., ]+(\d{4})$", r"\2 \1", regex=True)
    return text.mask(months, year_first + " 1")


def read_dates(text: pd.Series, column: pd.Series, order: str | None) -> np.ndarray:
    """datetime64[D] of `text`, NaT where it is no date. One order must serve the whole column."""
    rows, spellings = pd.factorize(text)
    options = np.array([readings(spelling) for spelling in spellings], "datetime64[D]")
    valid = ~np.isnat(options)
    failures = valid.any(axis=1, keepdims=True) & ~valid
    possible = [DATE_ORDERS.index(order)] if order else np.flatnonzero(~failures.any(axis=0))
    if not len(possible) or failures[:, possible[0]].any():
        best = possible[0] if len(possible) else failures[rows].sum(axis=0).argmin()
        problem = f"is not a date in {DATE_ORDERS[best]} order, as the others are taken to be."
        raise bad_cell(column, failures[rows, best], problem)
    chosen = options[:, possible[0]]
    differs = (options[:, possible] != chosen[:, None]).any(axis=1) & ~np.isnat(chosen)
    if differs.any():
        orders = " or ".join(repr(DATE_ORDERS[at]) for at in possible)
        problem = (
            "is ambiguous, and no other row shows which part is the day and which the month. "
            f"Set date_order= (--date-order) to {orders}."
        )
        raise bad_cell(column, differs[rows], problem)
    return chosen[rows]
