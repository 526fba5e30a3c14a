"""A photo's pixels, and when and where it was taken."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ExifTags, Image, ImageOps

SIDE = 448  # pixels: no labeller here looks closer


class Photo(NamedTuple):
    image: Image.Image
    time: str | None  # by the camera's clock, which is local
    lat: float | None
    lon: float | None


def _taken(exif: Image.Exif) -> str | None:
    details = exif.get_ifd(ExifTags.IFD.Exif)
    for tag in (ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTimeDigitized):
        with suppress(KeyError, ValueError):
            return str(datetime.strptime(str(details[tag])[:19], "%Y:%m:%d %H:%M:%S"))
    return None


def _degrees(parts: Any, side: str) -> float:
    value = sum(float(part) / 60**at for at, part in enumerate(parts))
    return round(value * {"N": 1, "E": 1, "S": -1, "W": -1}[side.upper()[:1]], 7)


def _position(exif: Image.Exif) -> tuple[float, float] | tuple[None, None]:
    gps, tags = exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        lat = _degrees(gps[tags.GPSLatitude], gps[tags.GPSLatitudeRef])
        lon = _degrees(gps[tags.GPSLongitude], gps[tags.GPSLongitudeRef])
        if abs(lat) <= 90 and abs(lon) <= 180:
            return lat, lon
    return None, None


def read_photo(path: Path) -> Photo:
    with Image.open(path) as image:
        exif = image.getexif()
        time, (lat, lon) = _taken(exif), _position(exif)
        image.draft("RGB", (SIDE, SIDE))  # a JPEG then decodes at a fraction of its size
        upright = ImageOps.exif_transpose(image).convert("RGB")
    upright.thumbnail((SIDE, SIDE))
    return Photo(upright, time, lat, lon)
