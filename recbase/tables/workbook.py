"""The table in an Excel or ODS workbook."""

import io
import zipfile
from contextlib import suppress

import pandas as pd
from python_calamine import CalamineError, MergedCellsNotSupported

from recbase.errors import InputError, listing
from recbase.tables.header import SAMPLE_ROWS, find_start
from recbase.tables.report import Report
from recbase.tables.table import Table, plain_name


def unpacked_size(content: bytes) -> int:
    with suppress(zipfile.BadZipFile):
        return sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist())
    return len(content)


def _grid(book: pd.ExcelFile, title: str | int) -> pd.DataFrame:
    """A sheet as text. A cell merged over several rows counts for each of them."""
    grid = pd.read_excel(book, title, header=None, dtype=object, na_filter=False).astype(str)
    cells = grid.to_numpy(object, copy=True)
    with suppress(MergedCellsNotSupported):
        merges = book.book.get_sheet_by_name(title, load_merged_cells=True).merged_cell_ranges
        for (top, left), (bottom, right) in merges:
            if left == right and top < len(cells) and left < cells.shape[1]:
                cells[top : bottom + 1, left] = cells[top, left]
    return pd.DataFrame(cells, dtype="str")


def read_workbook(
    content: bytes, name: str, known: set[str], header: bool | None, sheet: str | int | None
) -> Table:
    try:
        with pd.ExcelFile(io.BytesIO(content), engine="calamine") as book:
            if isinstance(sheet, int) and sheet < len(book.sheet_names):
                sheet = book.sheet_names[sheet]
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f"{name} has no sheet {sheet!r}: {listing(book.sheet_names)}.")
            grids = {t: _grid(book, t) for t in ([sheet] if sheet else book.sheet_names)}
    except CalamineError as error:
        raise InputError(
            f"{name} is not a readable spreadsheet ({error}). If it is a zip archive, unpack it."
        ) from error
    starts = {
        title: find_start(grid.head(SAMPLE_ROWS).to_numpy().tolist(), known, header)
        for title, grid in grids.items()
    }
    tables = [title for title, grid in grids.items() if grid.shape[1] > 1] or list(grids)[:1]
    named = [t for t in tables if known.intersection(map(plain_name, starts[t].names or []))]
    title, *others = named or tables
    if others:
        raise InputError(
            f"{name} has several tables: {listing([title, *others])}. "
            "Pick one with sheet= (--sheet)."
        )
    first, names, is_a_guess = starts[title]
    cells = grids[title].iloc[first:]
    return Table(cells.set_axis(cells.index + 1), names, Report(name, len(cells)), is_a_guess)
