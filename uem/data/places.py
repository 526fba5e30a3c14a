"""Each post's place, and what is known of each place."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pandas as pd

from recbase.errors import InputError, require_positive
from recbase.tables.cells import bad_cell, plain_numbers, read_ids, read_numbers
from recbase.tables.names import NAME_COLUMNS
from recbase.tables.read import Source, read_side_table
from recbase.vocabulary import Vocabulary
from uem.data.clustering import DECIMALS, find_centres, nearest_centre

_KINDS = [
    "place",
    "poi",
    "venue",
    "location",
    "spot",
    "attraction",
    "sight",
    "site",
    "business",
    "場所",
    "スポット",
]
PLACE_COLUMNS = [*(kind + end for end in ("id", "", "name", "名") for kind in _KINDS), "where"]
COORDINATE_COLUMNS = {
    "lat": ["lat", "latitude", "gpslatitude", "緯度"],
    "lon": ["lon", "lng", "long", "longitude", "gpslongitude", "経度"],
}
SIDE_COLUMNS = {"north or south": ["gpslatituderef"], "east or west": ["gpslongituderef"]}
DETAILS = {
    "place": [*PLACE_COLUMNS, "id", "name"],
    "name": [*NAME_COLUMNS, "title"],
    **COORDINATE_COLUMNS,
}


class Places(NamedTuple):
    vocabulary: Vocabulary
    rows: np.ndarray
    details: pd.DataFrame | None = None


def read_coordinates(columns: Mapping[str, pd.Series]) -> np.ndarray:
    """[rows, 2]; NaN where either is missing, or at 0, 0 or -1, -1, which stand for "no fix"."""
    lat, lon = columns["lat"], columns["lon"]
    degrees = np.column_stack([read_numbers(column, below_1000=True) for column in (lat, lon)])
    for column, values, limit in zip((lat, lon), degrees.T, (90, 180), strict=True):
        if (beyond := np.abs(values) > limit).any():
            raise bad_cell(
                column, beyond, f"is not within {limit} degrees. Are lat and lon swapped?"
            )
    for at, role in enumerate(SIDE_COLUMNS):  # EXIF keeps the sign apart
        if role in columns:
            negative = columns[role].astype("str").str.match(r"\s*[SsWw]").to_numpy()
            degrees[negative, at] = -np.abs(degrees[negative, at])
    no_fix = (degrees == 0).all(axis=1) | (degrees == -1).all(axis=1)
    degrees[np.isnan(degrees).any(axis=1) | no_fix] = np.nan
    return degrees


def given_places(column: pd.Series, degrees: np.ndarray | None) -> Places:
    vocabulary, rows = read_ids("place", column)
    if degrees is None:
        return Places(vocabulary, rows)
    middle = pd.DataFrame(degrees, columns=["lat", "lon"]).groupby(rows).median()
    return Places(vocabulary, rows, middle.reindex(range(len(vocabulary))))


def clustered_places(
    degrees: np.ndarray, user: np.ndarray, radius: float, centres: np.ndarray | None
) -> Places:
    """Places named by their centres, so that two clusterings never share an id by accident."""
    require_positive("radius", radius)
    if not 1 <= radius <= 1e6:
        raise InputError(f"radius is in metres, from 1 to 1,000,000, not {radius!r}.")
    located, rows = ~np.isnan(degrees[:, 0]), np.full(len(degrees), -1, np.int32)
    if not located.any():
        return Places(Vocabulary("place", []), rows)
    if centres is None:
        centres = find_centres(degrees[located], user[located], radius)
    rows[located] = nearest_centre(degrees[located], centres, radius)
    ids = [
        f"{abs(lat):.{DECIMALS}f}{'NS'[lat < 0]}{abs(lon):.{DECIMALS}f}{'EW'[lon < 0]}"
        for lat, lon in centres.tolist()
    ]
    return Places(Vocabulary("place", ids), rows, pd.DataFrame(centres, columns=["lat", "lon"]))


def with_details(places: Places, source: Source, encoding: str | None) -> Places:
    """Add the names and coordinates that a side table gives."""
    table = read_side_table(source, DETAILS, encoding)
    unnamed = table.width == 3 and plain_numbers(table.cells[1]) is not None
    roles = ("place", "lat", "lon") if unnamed else DETAILS
    layout = dict(zip(roles, range(table.width), strict=False))
    columns = table.columns(dict.fromkeys(DETAILS), DETAILS, layout, ["place"])
    details = pd.DataFrame(index=places.vocabulary.translate(*read_ids("place", columns["place"])))
    if "name" in columns:
        names = columns["name"].astype("str").str.strip()
        if not names.str.contains(" ").any():  # written as in addresses on the web
            names = names.map(unquote, na_action="ignore").astype("str").str.replace("_", " ")
        details["name"] = names.array
    if columns.keys() >= COORDINATE_COLUMNS.keys():
        details[["lat", "lon"]] = read_coordinates(columns)
    details = details[(details.index >= 0) & ~details.index.duplicated()]
    if details.empty:
        raise InputError(
            f"{table.report.source} has no name or coordinates for any of the places. "
            f"{table.describe()}."
        )
    details = details.reindex(range(len(places.vocabulary)))
    if places.details is not None:
        details = details.combine_first(places.details)
    return places._replace(details=details)
