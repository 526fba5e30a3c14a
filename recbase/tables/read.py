"""Any file or DataFrame, to a Table."""

import gzip
import json
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import chardet
import numpy as np
import pandas as pd
import pyarrow.parquet

from recbase.errors import InputError
from recbase.files import PathLike
from recbase.tables.delimited import read_delimited
from recbase.tables.report import Report
from recbase.tables.table import Column, Table, plain_name
from recbase.tables.workbook import read_workbook, unpacked_size

MAX_BYTES = 4 * 2**30  # after decompression
MAX_ROWS = 200_000_000
USUAL_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp932", "cp1252"]
HALF_AN_EMOJI = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
FOOTER = re.compile(
    r"((grand )?totals?|sum|summe|合計|総計):?|(exported|generated) .*|\(\d+ rows?.*", re.IGNORECASE
)
SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Source: TypeAlias = PathLike | pd.DataFrame


def known_names(usual: Mapping[str, Sequence[str]], given: Iterable[Column]) -> set[str]:
    """The names by which a header can be recognised."""
    named = [name for name in given if isinstance(name, str) and not name.lstrip("-").isdigit()]
    return {name for names in usual.values() for name in names} | set(map(plain_name, named)) - {""}


def read_table(
    source: Source,
    known: set[str],
    *,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    lists: bool = False,
) -> Table:
    """Delimited text, JSON Lines, Excel or Parquet, gzipped or not, told apart by content."""
    if isinstance(source, pd.DataFrame):
        return _without_empty_rows(_of_frame(source, "DataFrame"))
    if not isinstance(source, str | Path):
        raise InputError(f"Expected a file name or a DataFrame, not {type(source).__name__}.")
    name, content = str(source), _read_bytes(source)
    if content.startswith(b"PAR1"):
        table = _read_parquet(content, name)
    elif content.startswith(SPREADSHEETS):
        _require_small(unpacked_size(content), name)
        table = read_workbook(content, name, known, header, sheet)
    else:
        text, decoded_as = decode(content, name, encoding)
        del content
        if re.match(r'\s*(\[\s*)?\{\s*["}]', text):
            table = _read_json(text, name)
        else:
            table = read_delimited(text, name, known, header, lists)
        if not decoded_as.lower().startswith("utf"):
            table = replace(table, report=table.report.note(f"decoded as {decoded_as}"))
    return _without_empty_rows(table)


def _require_small(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds over {MAX_BYTES / 2**30:g} GB, the limit for a table. "
            "Keep only the rows and columns that you need."
        )


def _read_bytes(source: PathLike) -> bytes:
    path = Path(source).expanduser()
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {source}.")
    _require_small(size := path.stat().st_size, str(source))
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        pieces: list[bytes] = []
        try:
            while piece := stream.read(max(size, 2**20)):
                pieces.append(piece)
                _require_small(sum(map(len, pieces)), str(source))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{source} is a damaged or incomplete gzip file ({error}).") from error
    return b"".join(pieces)


def decode(content: bytes, name: str, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    telling = content.lstrip(bytes(range(128)))  # ASCII is the same in all of them
    found = encoding or chardet.detect(telling, include_encodings=USUAL_ENCODINGS)["encoding"]
    try:
        text = content.decode(found or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{name}: {error}. Name its encoding with encoding= (--encoding)."
        ) from error
    if "\0" in text:
        raise InputError(f"{name} has NUL bytes: it is not text, nor an Excel or Parquet file.")
    return text, found or "utf-8"


def _of_frame(frame: pd.DataFrame, name: str) -> Table:
    if any(level is not None for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    positions = list(range(frame.shape[1]))
    names = None if list(frame.columns) == positions else list(map(str, frame.columns))
    cells = frame.set_axis(positions, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1))
    texts = [
        at
        for at in positions
        if cells[at].dtype != object and pd.api.types.is_string_dtype(cells[at].dtype)
    ]
    cells = cells.astype(dict.fromkeys(texts, "str"))
    return Table(cells, names, Report(name, len(frame)))


def _read_parquet(content: bytes, name: str) -> Table:
    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.py_buffer(content))
        if file.metadata.num_rows > MAX_ROWS:
            raise InputError(f"{name} has over {MAX_ROWS:,} rows, the limit for a table.")
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        _require_small(sum(group.total_byte_size for group in groups), name)
        # As objects, large whole numbers next to missing ones are not rounded to floats.
        return _of_frame(file.read().to_pandas(integer_object_nulls=True), name)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{name} is a damaged Parquet file ({error}).") from error


def _read_json(text: str, name: str) -> Table:
    text = HALF_AN_EMOJI.sub(lambda found: found[1] or "\ufffd", text)
    is_array = text.lstrip().startswith("[")
    records: list[Any] = []
    for number, line in enumerate([text] if is_array else text.split("\n"), 1):
        try:
            value = json.loads(line) if line.strip() else {}
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}, line {number}: not valid JSON ({error}).") from error
        records += value if is_array else [value]
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{name}: every JSON record must be an object with named fields.")
    return _of_frame(pd.DataFrame(records, dtype=object), name)


def _without_empty_rows(table: Table) -> Table:
    """Empty rows, rules and repeats of the header do not count as rows; a footer is dropped."""
    cells, names = table.cells, table.names or [""] * table.width
    suspects = np.arange(len(cells))
    for at, name in enumerate(names):
        column = cells[at] if len(suspects) == len(cells) else cells[at].iloc[suspects]
        if column.dtype == "str":  # spaces and rules sort before ".", and byte order marks last
            maybe = (
                (column < ".") | (column == name) | (column > "\ufeff") | column.isna()
            ).to_numpy()
            text = column[maybe].fillna("").str.strip().str.lstrip("\ufeff")
            suspects = suspects[maybe][text.isin(["", name]) | text.str.fullmatch("---+")]
        else:
            suspects = suspects[column.isna().to_numpy()]
    if len(suspects) == len(cells):
        raise InputError(f"{table.report.source} has no rows of data.")
    if len(suspects):
        cells = cells.iloc[np.delete(np.arange(len(cells)), suspects)]
    report = replace(table.report, rows=table.report.rows - len(suspects))
    last = str(cells.iloc[-1, 0]).strip()
    if len(cells) > 1 and FOOTER.fullmatch(last) and (cells[0] == cells.iloc[-1, 0]).sum() == 1:
        cells, report = cells.iloc[:-1], report.drop(1, f"a footer, {last!r}")
    return replace(table, cells=cells, report=report)


def read_side_table(
    source: Source, usual: Mapping[str, Sequence[str]], encoding: str | None
) -> Table:
    """A table of names for ids. It has a header only if that has some of the `usual` names."""
    known = known_names(usual, [])
    table = read_table(source, known, encoding=encoding)
    if table.header_is_a_guess and known.isdisjoint(map(plain_name, table.names or [])):
        return read_table(source, known, header=False, encoding=encoding)
    return table
