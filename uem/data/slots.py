"""Moments to time slots, by the local clock."""

import re
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from recbase.errors import InputError, require_choice
from recbase.tables.cells import as_text, bad_cell, read_ids, read_numbers
from recbase.tables.dates import MONTHS
from recbase.tables.times import SECOND, Times, offset_minutes, read_times
from recbase.vocabulary import Vocabulary

# Seasons go by their months, which holds on both sides of the equator.
SLOT_NAMES = {
    "month": [month.title() for month in MONTHS],
    "season": ["Dec-Feb", "Mar-May", "Jun-Aug", "Sep-Nov"],
    "weekday": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
    "hour": [f"{hour:02}:00" for hour in range(24)],
    "part-of-day": ["night", "morning", "afternoon", "evening"],
}
MAX_LABELS = 10_000


class Slots(NamedTuple):
    kind: str
    vocabulary: Vocabulary
    rows: np.ndarray
    taken: np.ndarray | None = None
    notes: tuple[str, ...] = ()


def _labels(column: pd.Series) -> Slots:
    vocabulary, rows = read_ids("time", column.mask(as_text(column) == ""))
    if len(vocabulary) > MAX_LABELS:
        raise InputError(
            f"{column.name} holds no dates, and {len(vocabulary):,} labels; "
            f"the limit is {MAX_LABELS:,}."
        )
    numbers = pd.to_numeric(vocabulary.ids, errors="coerce")
    order = np.argsort(numbers.fillna(np.inf), kind="stable")
    renumbered = np.append(np.argsort(order), -1).astype(np.int32)
    return Slots("labels", Vocabulary("time", vocabulary.ids[order]), renumbered[rows])


def _offsets(column: pd.Series) -> np.ndarray:
    """Minutes ahead of UTC, from `+09:00`, `+0900`, or a number of hours, minutes or seconds."""
    text = as_text(column).str.lower()
    as_clock = (
        text.str.fullmatch(r"([-+]0\d|[-+]?1[0-4]|[-+]?9)(00|30|45)|0*").all()
        and text.str.len().max() > 2
    )
    if as_clock or text.str.contains(r":|[a-z]").any():
        signed = text.str.replace(r"^(\d)", r"+\1", regex=True)
        signed = signed.str.replace(r"^([-+])(\d{3})$", r"\g<1>0\2", regex=True)
        minutes = signed.map({value: offset_minutes(value) for value in signed.unique()}).to_numpy(
            float
        )
    else:
        numbers = read_numbers(column, below_1000=True)
        largest = np.abs(np.nan_to_num(numbers)).max()
        minutes = numbers * (60 if largest <= 14 else 1 if largest <= 14 * 60 else 1 / 60)
    if (
        bad := (text != "").to_numpy() & ~((np.abs(minutes) <= 14 * 60) & (minutes % 15 == 0))
    ).any():
        raise bad_cell(column, bad, "is not an offset from UTC, such as +09:00 or 540 minutes.")
    return minutes


def _local(
    times: Times, offsets: pd.Series | None, timezone: str | None
) -> tuple[np.ndarray, bool]:
    """Local times, and whether they are really all UTC because nothing says where they were."""
    is_instant = ~np.isnan(times.offset)
    local = times.written
    if timezone is not None:
        utc = pd.DatetimeIndex(times.instants, tz="UTC")
        local = np.where(is_instant, utc.tz_convert(timezone).tz_localize(None).to_numpy(), local)
    minutes = np.full(len(local), np.nan) if offsets is None else _offsets(offsets)
    if has_offsets := not np.isnan(minutes).all():
        shifted = times.instants + (np.nan_to_num(minutes) * 60).astype(np.int64) * SECOND
        local = np.where(is_instant & ~np.isnan(minutes), shifted, local)
        if timezone is None:  # in UTC, with its offset missing: the local time is not known
            local[(times.offset == 0) & np.isnan(minutes)] = np.datetime64("NaT", "s")
    only_utc = is_instant.any() and (times.offset[is_instant] == 0).all()
    return local, bool(only_utc and timezone is None and not has_offsets)


def read_slots(
    column: pd.Series, kind: str, offsets: pd.Series | None, timezone: str | None, order: str | None
) -> Slots:
    require_choice("slots", kind, [*SLOT_NAMES, "labels"])
    if timezone is not None:
        try:
            ZoneInfo(timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(
                f"Unknown timezone {timezone!r}; use a name like Asia/Tokyo."
            ) from None
    if kind == "labels" or (times := read_times(column, order)) is None:
        if kind not in ("month", "labels"):
            raise InputError(
                f"{column.name} holds labels, not dates, so slots={kind!r} cannot apply."
            )
        return _labels(column)
    if re.search(r"(?<![A-Za-z])(utc|gmt)|(?<![A-Z])(UTC|Utc|GMT|Gmt)", str(column.name)):
        times = times._replace(
            offset=np.where(times.has_clock, np.nan_to_num(times.offset), np.nan)
        )
    local, only_utc = _local(times, offsets, timezone)
    only_utc &= str(getattr(column.dtype, "tz", "UTC")).startswith("UTC")
    if only_utc and kind not in ("month", "season"):
        raise InputError(
            f"{column.name} is in UTC, and slots={kind!r} needs local time. "
            "Say where the posts were made with timezone= (--timezone), such as Asia/Tokyo or UTC."
        )
    if kind == "weekday" and not times.has_days:
        raise InputError(f"{column.name} has months but no days, which slots='weekday' needs.")
    known = ~np.isnat(local)
    if kind in ("hour", "part-of-day") and not (known := known & times.has_clock).any():
        raise InputError(f"{column.name} has no times of day, which slots={kind!r} needs.")
    month, day, hour = (local.astype(f"M8[{unit}]").astype(np.int64) for unit in "MDh")
    rows = {
        "month": lambda: month % 12,
        "season": lambda: (month + 1) % 12 // 3,
        "weekday": lambda: (day + 3) % 7,  # 1970 began on a Thursday
        "hour": lambda: hour % 24,
        "part-of-day": lambda: hour % 24 // 6,
    }[kind]()
    notes = ["times are in UTC; timezone= would make them local"] * only_utc
    notes += [f"{times.unreadable:,} unreadable times count as missing"] * bool(times.unreadable)
    vocabulary = Vocabulary("time", SLOT_NAMES[kind])
    return Slots(kind, vocabulary, np.where(known, rows, -1).astype(np.int32), local, tuple(notes))
