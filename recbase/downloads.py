"""Published data sets: from a local folder, or from their publishers by way of a cache."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from recbase.errors import InputError
from recbase.files import PathLike

FOLDER_VARIABLE = "UEM_QGRAPH_DATA"
CACHE_VARIABLE = "UEM_QGRAPH_CACHE"


class Remote(NamedTuple):
    name: str  # in the cache and in a local folder; within the archive, if the address is a zip
    url: str
    checksum: str  # "md5:..." or "sha256:...", of the download


def find_local(remote: Remote, folder: Path) -> Path | None:
    """The file, at any depth and perhaps gzipped, under our name for it or its publisher's."""
    names = [remote.name]
    if "/" not in remote.name:
        names.append(remote.url.rpartition("/")[2])
    found = (
        path
        for name in names
        for ending in ("", ".gz")
        for path in (
            *sorted(folder.rglob(name + ending)),
            (folder / ".." / (name + ending)).resolve(),
        )
        if path.is_file() and path.is_relative_to(folder)
    )
    return next(found, None)


def fetch(remote: Remote, folder: PathLike | None = None) -> Path:
    """A local copy is used as it is. A download is checked, and kept for next time."""
    if local := folder or os.environ.get(FOLDER_VARIABLE):
        if found := find_local(remote, Path(local).expanduser().resolve()):
            return found
        if folder:
            raise InputError(f"There is no {remote.name} in {folder}. It is at {remote.url}.")
    import pooch

    cache = Path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("uem-qgraph"))
    is_zip = remote.url.endswith(".zip")
    try:
        fetched = pooch.retrieve(
            remote.url,
            remote.checksum,
            fname=remote.url.rpartition("/")[2] if is_zip else Path(remote.name).name,
            path=cache / Path(remote.name).parent,
            processor=pooch.Unzip([remote.name]) if is_zip else None,
            progressbar=sys.stderr.isatty(),
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not get {remote.url} ({error}). If you have {remote.name}, "
            f"give its folder with folder= or ${FOLDER_VARIABLE}."
        ) from error
    return Path(fetched[0] if is_zip else fetched)
