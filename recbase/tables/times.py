"""A column of moments: written dates and clocks, Unix times or spreadsheet day numbers."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbase.errors import require_choice
from recbase.tables.cells import as_text, bad_cell, plain_numbers
from recbase.tables.dates import DATE_ORDERS, read_dates, with_first_days

CLOCK = (
    r"^(?P<before>.*?)(?:^|[\s,_]+|t|日)(?:(?P<half>午前|午後)\s*)?"
    r"(?P<hour>\d\d?)[:時](?P<minute>\d\d?)分?(?::?(?P<second>\d\d)(?:[.,]\d+)?秒?)?"
    r"\s*(?P<meridiem>[ap]\.?m\b\.?)?"
    r"\s*(?P<zone>(?:z|utc|gmt)?\s*[-+]\d\d?(?::?\d\d)?\b|z\b|utc|gmt)?"
    r"\s*(?:[a-z]{1,3}[sd]?t\b)?(?P<after>.*)$"
)
ROUNDED = r"\d([.,]\d{1,5})?E\+\d\d"
MOST_UNREADABLE = 0.01  # so few bad dates count as missing; more are an error
SECOND = np.timedelta64(1, "s")


class Times(NamedTuple):
    written: np.ndarray  # datetime64[s] on the writer's clock; NaT where there is none
    offset: np.ndarray  # that clock's minutes ahead of UTC; NaN where it is not stated
    has_clock: np.ndarray  # false where there is only a date
    unreadable: int = 0
    has_days: bool = True  # false if there are only years and months

    @property
    def instants(self) -> np.ndarray:
        """UTC where the offset is known, and otherwise the time as written."""
        return self.written - (np.nan_to_num(self.offset) * 60).astype(np.int64) * SECOND


def _uniform(written: np.ndarray, offset: float, has_clock: bool) -> Times:
    size = len(written)
    return Times(written.astype("M8[s]"), np.full(size, offset), np.full(size, has_clock))


def _naive(written: np.ndarray) -> Times:
    """Dates alone arrive as midnights."""
    clocks = (written != written.astype("M8[D]")) & ~np.isnat(written)
    return _uniform(written, np.nan, bool(clocks.any()))


def offset_minutes(text: str) -> float:
    """`+09:00`, `-0500`, `utc+9` or `z` as minutes; NaN if there is no such thing."""
    if parts := re.search(r"([-+])(\d\d?):?(\d\d)?$", text):
        return (60 * int(parts[2]) + int(parts[3] or 0)) * (-1 if parts[1] == "-" else 1)
    return 0 if text in ("z", "utc", "gmt") else np.nan


def _of_numbers(numbers: np.ndarray) -> Times | None:
    known = np.isfinite(numbers) & (numbers != 0) & (numbers != -1)  # those two mean "none"
    some = numbers[known][:: max(len(numbers) // 1000, 1)]
    typical = float(np.median(np.abs(some))) if len(some) else 0

    def since(start: str, seconds: np.ndarray) -> np.ndarray:
        whole = np.where(known & (np.abs(seconds) < 2e11), np.floor(seconds), np.nan)
        return np.datetime64(start, "s") + whole.astype("m8[s]")

    for low, form in ((1.9e7, "%Y%m%d"), (1.9e11, "%Y%m%d%H%M"), (1.9e13, "%Y%m%d%H%M%S")):
        if low <= typical < low * 21 / 19:
            digits = (
                pd.Series(np.floor(numbers))
                .where(known & (numbers < 1e15))
                .astype("Int64")
                .astype("str")
            )
            return _naive(pd.to_datetime(digits, format=form, errors="coerce").to_numpy())
    if 20_000 <= typical < 80_000:  # a spreadsheet's count of days
        return _naive(since("1899-12-30", np.round(numbers * 86_400)))
    if typical < 1e8:
        return None
    per_second: float | np.ndarray = 1
    if numbers[known].max() >= 1e11:  # each by its own size: milliseconds, or finer still
        per_second = 1000 ** (np.log10(np.maximum(np.abs(np.nan_to_num(numbers)), 1e8) / 1e8) // 3)
    return _uniform(since("1970-01-01", numbers / per_second), 0, True)


def _of_text(text: pd.Series, column: pd.Series, order: str | None) -> Times:
    text = text.str.normalize("NFKC").str.lower()
    if (dated := with_first_days(text, column)) is not None:
        return _of_text(dated, column, order)._replace(has_days=False)
    text = text.str.replace(r"^(\d{4}):(\d\d):(\d\d)", r"\1-\2-\3", regex=True)  # EXIF
    text = text.str.replace(r"^(\d{8})t(\d\d)(\d\d)", r"\1 \2:\3:", regex=True)
    text = text.str.replace(r"\s(\d\d?)\s*([ap]m)\b", r" \1:00 \2", regex=True)
    text = text.str.replace(r"\([^)]*\)", " ", regex=True).str.replace(r"時$", "時0分", regex=True)
    text = text.str.replace(r"\s(\d\d?)\.(\d\d)$", r" \1:\2", regex=True)
    found = pc.extract_regex(pa.array(text), CLOCK)
    parts = pa.table(found.flatten(), [field.name for field in found.type]).to_pandas().fillna("")
    has_clock = (parts["hour"] != "").to_numpy()
    hour, minute, second = (
        parts[name].replace("", "0").astype("int64[pyarrow]").to_numpy(np.int64)
        for name in ("hour", "minute", "second")
    )
    half = parts["meridiem"].str[:1] + parts["half"]
    hour = np.where(half != "", hour % 12 + 12 * half.isin(["p", "午後"]).to_numpy(), hour)
    days = (parts["before"] + " " + parts["after"]).where(has_clock, text.to_numpy())
    written = read_dates(days, column, order) + (hour * 3600 + minute * 60 + second) * SECOND
    written[(hour > 24) | (minute > 59) | (second > 60)] = np.datetime64("NaT", "s")
    zone_rows, zones = pd.factorize(parts["zone"])
    return Times(written, np.array([offset_minutes(zone) for zone in zones])[zone_rows], has_clock)


def _iso(column: pd.Series) -> np.ndarray | None:
    """The quick way, for a column wholly in ISO 8601 without offsets."""
    try:
        text = pa.array(column)
        pc.if_else(pc.equal(text[:100], ""), None, text[:100]).cast(pa.timestamp("us"))
        stamps = pc.if_else(pc.equal(text, ""), None, text).cast(pa.timestamp("us"))
        return stamps.to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def read_times(column: pd.Series, date_order: str | None = None) -> Times | None:
    """The column's moments, or None if it holds labels such as `spring` or small numbers."""
    if date_order is not None:
        require_choice("date_order", date_order, DATE_ORDERS)
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        written, utc = (
            part.to_numpy() for part in (column.dt.tz_localize(None), column.dt.tz_convert(None))
        )
        return _uniform(written, 0, True)._replace(offset=(written - utc) / (60 * SECOND))
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
        return _naive(column.to_numpy())
    if (rounded := column.head(1000).astype("str").str.fullmatch(ROUNDED).to_numpy()).any():
        raise bad_cell(column, rounded, "is a time that a spreadsheet has rounded.")
    if (numbers := plain_numbers(column)) is not None:
        return _checked(_of_numbers(numbers), column, numbers > 0)
    if column.dtype == "str" and (stamps := _iso(column)) is not None:
        return _naive(stamps)

    text = as_text(column).replace(r"^0000.00.00.*", "", regex=True)
    given = (text != "").to_numpy()
    is_number = text.str.fullmatch(r"-?\d+([.,]\d+)?([eE]\+?\d+)?").to_numpy()
    if is_number.sum() >= (1 - MOST_UNREADABLE) * given.sum():
        numbers = pd.to_numeric(text.where(is_number).str.replace(",", "."))
        times = _of_numbers(numbers.to_numpy(np.float64, na_value=np.nan))
    elif text.str.contains(r"\d{4}|\d[-/.:]\d+[-/.:]\d|\d\W*[A-Za-z]{3,}\W*\d|\d年").any():
        times = _of_text(text, column, date_order)
    else:
        times = None
    return _checked(times, column, given & ~text.isin(["0", "-1"]).to_numpy())


def _checked(times: Times | None, column: pd.Series, given: np.ndarray) -> Times | None:
    if times is None:
        return None
    unreadable = given & np.isnat(times.written)
    if unreadable.sum() > MOST_UNREADABLE * given.sum():
        raise bad_cell(column, unreadable, "is not a date. Write dates like 2024-04-30 18:05.")
    return times._replace(unreadable=int(unreadable.sum()))
