"""Posts from a file or a DataFrame."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from recbase.errors import InputError, listing, require_count, require_positive
from recbase.tables.cells import as_text, bad_cell, read_ids, read_numbers
from recbase.tables.names import TIME_COLUMNS, USER_COLUMNS
from recbase.tables.read import Source, known_names, read_table
from recbase.tables.table import Column, Table
from recbase.vocabulary import Vocabulary
from uem.data import places as where
from uem.data.posts import Conventions, Posts
from uem.data.slots import Slots, read_slots
from uem.data.words import LABEL_COLUMNS, TAG_COLUMNS, TEXT_COLUMNS, Tokenizer, Words, read_words

USUAL = {
    "user": USER_COLUMNS,
    "time": TIME_COLUMNS,
    "place": where.PLACE_COLUMNS,
    "words": TAG_COLUMNS + LABEL_COLUMNS + TEXT_COLUMNS,
    **where.COORDINATE_COLUMNS,
    **where.SIDE_COLUMNS,
    "clock": ["time", "timeofday", "時刻"],
    "offset": ["timezoneoffset", "utcoffset", "tzoffset", "offset"],
    "weight": ["weight"],
}
YFCC100M = {"user": 1, "time": 3, "words": 8, "lon": 10, "lat": 11}
LAYOUTS = {  # of files with no header, by their number of columns
    4: {"user": 0, "time": 1, "place": 2, "words": 3},
    5: {"user": 1, "time": 2, "place": 3, "words": 4},  # the paper's, after a photo's id
    23: YFCC100M,
    25: {role: at + 2 for role, at in YFCC100M.items()},  # its later edition
}
DEFAULT_RADIUS = 100.0


def read_posts(
    source: Source,
    user: Column = None,
    time: Column = None,
    place: Column = None,
    words: Column = None,
    lat: Column = None,
    lon: Column = None,
    slots: str = "month",
    *,
    weight: Column = None,
    offset: Column = None,
    timezone: str | None = None,
    date_order: str | None = None,
    radius: float | None = None,
    places: Source | None = None,
    separator: str | None = None,
    tokenizer: Tokenizer | None = None,
    min_word_count: int = 1,
    max_word_share: float = 1.0,
    like: Any = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Posts:
    """Read a table with a row for each post. docs/data.md explains every option.

    Columns go by name or position, and are recognised if they have usual names. Without a place
    column, or with a `radius` in metres, coordinates are clustered into places. `like` is earlier
    posts or a fit, whose slots and places these posts will share. `.report` tells what was done.

    >>> frame = pd.DataFrame(
    ...     [["a", "3 May 2024", 7, "tea;moss"], ["b", "", 9, ""]],
    ...     columns=["owner", "date", "poi", "tags"],
    ... )
    >>> read_posts(frame).to_frame()
      user  time  place        words
    0    a   May      7  [tea, moss]
    1    b  None      9           []
    """
    given = {"user": user, "time": time, "place": place, "words": words, "lat": lat, "lon": lon}
    given |= {"offset": offset, "weight": weight} | dict.fromkeys([*where.SIDE_COLUMNS, "clock"])
    timezone = timezone and str(timezone)
    centres = None
    if like is not None:
        earlier = getattr(like, "posts", like)
        slots, radius = earlier.conventions.slots, earlier.conventions.radius
        timezone = timezone or earlier.conventions.timezone
        separator = separator or earlier.conventions.separator
        centres = earlier.place_details[["lat", "lon"]].to_numpy() if radius else None
    table = read_table(
        source, known_names(USUAL, given.values()), header=header, encoding=encoding, sheet=sheet
    )
    columns = table.columns(given, USUAL, _layout(table, given), ["user"] * (like is None))
    located = "lat" in columns and "lon" in columns
    if located and place is None and "place" in columns and (as_text(columns["place"]) == "").all():
        del columns["place"]
    clock = columns.pop("clock", None)
    if clock is not None and as_text(clock).str.fullmatch(r"(\d\d?:\d\d.{0,12})?").all():
        days = as_text(columns["time"]).str.removesuffix(" 00:00:00")
        joined = (days + " " + as_text(clock)).where(days != "", "")
        columns["time"] = joined.rename(f"{columns['time'].name} with {clock.name}")
    clustering = located and place is None and (radius is not None or "place" not in columns)
    clustering |= located and place == ""
    if "place" not in columns and not located:
        raise table.missing("place")
    if radius is not None and like is None and not clustering:
        raise InputError(
            "radius clusters coordinates: it needs lat and lon columns, and no place=."
        )

    # Later posts with no user column are one new visitor's.
    users, user_rows = read_ids("user", columns.get("user", pd.Series("new", table.cells.index)))
    degrees = where.read_coordinates(columns) if located else None
    if degrees is not None and clustering:
        columns.pop("place", None)
        radius = DEFAULT_RADIUS if radius is None else radius
        spots = where.clustered_places(degrees, user_rows, radius, centres)
    else:
        spots = where.given_places(columns["place"], degrees)
    if places is not None:
        spots = where.with_details(spots, places, encoding)
    nothing = np.zeros(len(user_rows), np.int32)
    when = Slots("labels", Vocabulary("time", []), nothing - 1)
    if "time" in columns:
        when = read_slots(columns["time"], slots, columns.get("offset"), timezone, date_order)
    what = Words(Vocabulary("activity", []), nothing[:0], nothing, None)
    if "words" in columns:
        is_yfcc = table.names is None and table.width in (23, 25)
        what = read_words(columns["words"], separator, tokenizer, url_encoded=is_yfcc)

    report = table.report.note(", ".join(f"{role} is {c.name}" for role, c in columns.items()))
    if absent := [role for role in ("time", "words") if role not in columns and given[role] != ""]:
        report = report.note(f"found no {' and no '.join(absent)} column. {table.describe()}")
    posts = Posts(
        {
            "user": users,
            "place": spots.vocabulary,
            "time": when.vocabulary,
            "activity": what.vocabulary,
        },
        user_rows,
        spots.rows,
        when.rows,
        what.tokens,
        what.lengths,
        _weights(columns["weight"]) if "weight" in columns else np.ones(len(nothing), np.float32),
        report,
        when.taken,
        spots.details,
        Conventions(when.kind, timezone, radius, what.separator),
    )
    posts = posts.select(posts.user >= 0, "no user")
    no_place = "no coordinates, or none near a known place" if centres is not None else "no place"
    posts = posts.select(posts.place >= 0, no_place)
    posts = posts.select(posts.weight > 0, "weight 0")
    return _described(_cut_words(posts, min_word_count, max_word_share).compact(), when.notes)


def as_posts(posts: Any, like: Any = None) -> Posts:
    return posts if isinstance(posts, Posts) else read_posts(posts, like=like)


def _layout(table: Table, given: dict[str, Column]) -> dict[str, int]:
    """The usual layout for so many columns, unless the user's positions or the cells deny it."""
    if table.names is not None:
        return {}
    photos = table.cells[0].head(1000).astype("str")
    widths = (
        w
        for w in (table.width, table.filled_width)
        if w != 5 or photos.nunique() > 0.9 * len(photos)
    )
    layout = next((LAYOUTS[width] for width in widths if width in LAYOUTS), {})
    moved = any(str(at) not in ("None", "", str(layout.get(role))) for role, at in given.items())
    for role in layout.keys() & {"user", "place"}:  # dates and coordinates are not ids
        cells = table.cells[layout[role]].head(100).astype("str")
        if cells.str.match(r"\s*(-?\d+[.,]\d\d+\s*$|\d+[-/.]\d+[-/.]\d+)").mean() > 0.5:
            return {}
    return {} if moved and "lat" not in layout else layout


def _weights(column: pd.Series) -> np.ndarray:
    weights = read_numbers(column)
    if (bad := ~((weights >= 0) & (weights <= 1e6))).any():
        raise bad_cell(column, bad, "is not a weight from 0 to 1,000,000.")
    return weights.astype(np.float32)


def _cut_words(posts: Posts, min_count: int, max_share: float) -> Posts:
    require_count("min_word_count", min_count)
    require_positive("max_word_share", max_share)
    if (min_count, max_share) == (1, 1):
        return posts
    pairs = pd.unique(posts.token_post.astype(np.int64) * posts.size("activity") + posts.activity)
    counts = np.bincount(pairs % posts.size("activity"), minlength=len(posts.ids["activity"]))
    kept = (counts >= min_count) & (counts <= max_share * len(posts))
    if len(kept) and not kept.any():
        raise InputError("No word is left. Lower min_word_count, or raise max_word_share.")
    report = posts.report.note(
        f"cut {(~kept).sum():,} of {len(kept):,} words as too rare or common"
    )
    return replace(posts.select_tokens(kept[posts.activity]), report=report)


def _described(posts: Posts, notes: tuple[str, ...]) -> Posts:
    report, (slots, _, radius, separator) = posts.report, posts.conventions
    facts = [f"slots are {slots}"] * bool(len(posts.ids["time"]))
    if separator:
        facts.append(
            {"text": "words are free text", "none": "a cell is one word"}.get(
                separator, f"words are split at {separator!r}"
            )
        )
    if radius:
        facts.append(f"places are clusters of radius {radius:g} m")
    for count, lacking in (((posts.time < 0).sum(), "time"), ((posts.lengths == 0).sum(), "words")):
        facts += [f"{count:,} posts have no {lacking}"] * bool(count)
    counts = np.bincount(posts.activity)
    if len(counts) > 100 and len(common := posts.ids["activity"].ids[counts > 0.3 * len(posts)]):
        advice = "max_word_share=0.3 drops them, if they are not activities"
        notes += (f"very common words will lead every list: {listing(common, 5)}; {advice}",)
    for note in (", ".join(facts), *notes):
        report = report.note(note)
    return replace(posts, report=report)
