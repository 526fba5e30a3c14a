"""The model file: an uncompressed zip of one JSON header and `.npy` arrays, with no pickle."""

import json
import math
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from recbase.errors import InputError
from recbase.files import PathLike, atomic_write
from recbase.vocabulary import Vocabulary

FORMAT = "uem-qgraph"
VERSION = 1
HEADER = "header.json"
MAX_BYTES = 32 * 2**30

Arrays = dict[str, np.ndarray]
T = TypeVar("T")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise InputError(f"Cannot save {value!r}: ids and labels must be text or numbers.")


def write_archive(
    path: PathLike, kind: str, content: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    header = {"format": FORMAT, "version": VERSION, "kind": kind, "content": content}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        # ZipInfo's fixed date makes equal models equal files.
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, default=_plain))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), version=(1, 0))


def read_archive(path: PathLike, kind: str, build: Callable[[Any, Arrays], T]) -> T:
    """`build(content, arrays)` of a file of this kind. Whatever goes wrong is one clear error."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {path}.")
    size = file.stat().st_size
    if size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES // 2**30} GB, the limit for a model file.")
    with file.open("rb") as stream:
        try:
            archive = zipfile.ZipFile(stream)
            members = archive.infolist()
            # Stored members that fit in the file cannot unpack to more memory than it takes.
            expect(all(m.compress_type == zipfile.ZIP_STORED for m in members), "compressed parts")
            expect(sum(m.file_size for m in members) <= size, "parts larger than the file")
            header = json.loads(archive.read(HEADER))
            expect(header["format"] == FORMAT, "another program's header")
            if header["kind"] == kind and header["version"] == VERSION:
                names = [m.filename for m in members if m.filename != HEADER]
                arrays = {name.removesuffix(".npy"): _read_array(archive, name) for name in names}
                return build(header["content"], arrays)
            newer, found = header["version"] > VERSION, str(header["kind"])[:40]
            expect(newer or header["version"] == VERSION, "an unknown format version")
        except Exception as error:  # a damaged file can fail in any way
            raise InputError(
                f"{path} is not a {kind} file, or is damaged ({str(error)[:200]})."
            ) from error
    if newer:
        raise InputError(
            f"{path} was saved in format {header['version']}, newer than this release's "
            f"{VERSION}. Upgrade uem-qgraph to open it."
        )
    raise InputError(f"{path} holds a {found}, not a {kind}.")


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        expect(dtype.kind in "biuf", f"{name} does not hold numbers")
        claimed = math.prod(shape) * dtype.itemsize + member.tell()
        expect(claimed == archive.getinfo(name).file_size, f"{name} has the wrong length")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def expect(holds: object, otherwise: str) -> None:
    """For a `build` function: the file is damaged unless `holds`."""
    if not holds:
        raise ValueError(otherwise)


def expect_rows(rows: np.ndarray, length: int, size: int, least: int = 0) -> np.ndarray:
    """`rows`, once it is known to be `length` row numbers below `size`."""
    expect(rows.shape == (length,) and rows.dtype.kind == "i", "row numbers of the wrong shape")
    expect(((rows >= least) & (rows < size)).all(), "row numbers out of range")
    return rows


def expect_ids(kind: str, ids: Any) -> Vocabulary:
    expect(isinstance(ids, list), f"no list of {kind} ids")
    expect(set(map(type, ids)) <= {str, int, float, bool}, f"{kind} ids that are not ids")
    vocabulary = Vocabulary(kind, ids)
    expect(vocabulary.ids.is_unique, f"repeated {kind} ids")
    return vocabulary


def expect_shapes(arrays: Arrays, axes: Mapping[str, str], **sizes: int) -> None:
    """Each named array is finite, and axes of the same name have one size."""
    for name, names in axes.items():
        shape = arrays[name].shape
        expect(len(shape) == len(names.split()), f"{name} has the wrong shape")
        for axis, size in zip(names.split(), shape, strict=True):
            expect(sizes.setdefault(axis, size) == size, f"{name} has the wrong shape")
        expect(np.isfinite(arrays[name]).all(), f"{name} is not finite")
