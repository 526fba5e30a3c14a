"""Text with a separator between its fields, to a grid of strings."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from itertools import islice
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from recbase.errors import InputError
from recbase.tables.header import SAMPLE_ROWS, TITLE_ROWS, Rows, count_names, filled, find_start
from recbase.tables.report import Report
from recbase.tables.table import Table

UNIT = "\x1f"  # stands in for `::`, since parsers take one character
SEPARATORS = (UNIT, "\t", ";", ",", "|", " ")
MAX_COLUMNS = 2_000
MAX_CELL = 2**20


def _reader(text: str, separator: str, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    lines = (line[0] for line in re.finditer(r".*\n|.+", text))
    if separator == UNIT:
        lines = (line.replace("::", UNIT) for line in lines)
    quoting: Any = csv.QUOTE_NONE if separator == UNIT else csv.QUOTE_MINIMAL
    return csv.reader(
        lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=strict
    )


def _sample(text: str, separator: str) -> tuple[Rows, list[int]]:
    """The first rows, up to SAMPLE_ROWS filled ones, and the number of lines before each."""
    reader = _reader(text, separator)
    rows, lines, count = [], [0], 0
    for row in reader:
        rows.append(row)
        lines.append(reader.line_num)
        if (count := count + bool(filled(row))) == SAMPLE_ROWS:
            break
    return rows, lines


def _choose_separator(text: str, known: Collection[str]) -> str:
    """The one that reveals a header; or else the leftmost that most lines have."""
    if stated := re.match(r'"?sep=(.)"?\n', text):  # Excel's own hint
        return stated[1]

    def merit(separator: str) -> tuple[int, bool, bool, float]:
        try:
            rows = [row for row in _sample(text, separator)[0] if filled(row)]
        except csv.Error:
            rows = []
        names = max((count_names(row, known) for row in rows[:TITLE_ROWS]), default=0)
        divided = [row for row in rows if len(row) > 1]
        common = 2 * len(divided) > len(rows)
        leftmost = -median(len(row[0]) for row in divided) if divided else -np.inf
        if separator == " ":  # a title's words can look like a header's
            return 0, common, False, leftmost
        return names * (names > 1), common, common, leftmost

    return max(SEPARATORS, key=merit)


def _is_lists(rows: Rows, separator: str) -> bool:
    """Whether each line is a key of its own, followed by that key's values."""
    rows = [[cell for cell in row if cell.strip()] for row in rows if filled(row)]
    widths, keys = Counter(map(len, rows)), Counter(row[0] for row in rows)
    if len(widths) == 1 and len(rows) > 1:
        # Lines of one length are a table, unless all is small numbers and no key comes twice.
        small = all(cell.isdigit() and len(cell) < 8 for row in rows for cell in row)
        return len(keys) == len(rows) and small and (separator == " " or max(widths) > 4)
    if separator == " " and len(keys) == len(rows):
        return True
    return max(widths, default=0) > 4 and (len(widths) > 2 or len(keys) == len(rows))


def _lists(body: str, separator: str, first_row: int) -> pd.DataFrame:
    lines = pc.split_pattern(pa.array([body], pa.large_string()), "\n").flatten()
    fields = pc.split_pattern(pc.utf8_trim(lines, " " + separator), separator)
    line = pc.list_parent_indices(fields).to_numpy()
    values = pc.utf8_trim(fields.flatten(), '" ')
    starts = fields.offsets.to_numpy()
    is_value = pc.not_equal(values, "").to_numpy(zero_copy_only=False)
    is_value[starts[:-1]] = False
    pairs = pa.table([values.take(starts[line[is_value]]), values.filter(is_value)], ["0", "1"])
    return pairs.to_pandas().set_axis([0, 1], axis=1).set_axis(line[is_value] + first_row)


def _parse(body: str, separator: str, width: int, multiline: bool) -> pd.DataFrame:
    names = [str(at) for at in range(width)]
    table = pyarrow.csv.read_csv(
        pa.py_buffer(body.encode()),
        pyarrow.csv.ReadOptions(column_names=names, block_size=4 * MAX_CELL),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            quote_char=separator != UNIT and '"',
            newlines_in_values=multiline,
            ignore_empty_lines=False,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return table.to_pandas().set_axis(range(width), axis=1)


def _regular(body: str, separator: str, width: int, first_row: int, source: str) -> str:
    """`body` with every row `width` fields long. An error names the row where that cannot be."""
    output, row_number = io.StringIO(), first_row
    writer = csv.writer(output, lineterminator="\n")
    # Quotes have to be well formed only where they carry a row over a line's end.
    reader, strict, lines = _reader(body + "\n", separator), None, 0
    try:
        for row_number, row in enumerate(reader, first_row):
            if reader.line_num > lines + 1 and strict is None:
                strict = enumerate(_reader(body, separator, strict=True), first_row)
            lines = reader.line_num
            if filled(row[width:]):
                raise InputError(
                    f"{source}, row {row_number}: {len(row)} fields where {width} were expected. "
                    f"Put quotes around values that contain {separator.replace(UNIT, '::')!r}."
                )
            writer.writerow(row[:width] + [""] * (width - len(row)))
        row_number = first_row
        for checked, _ in strict or ():
            row_number = checked + 1
    except csv.Error as error:
        raise InputError(
            f"{source}, row {row_number}: a quote is not closed, or a cell is over "
            f"{MAX_CELL:,} characters ({error})."
        ) from error
    return output.getvalue()


def _cut_short(body: str, separator: str, earlier: Rows) -> bool:
    """Whether the text stops inside a quote, or with fewer fields than any earlier row has."""
    line = body[body.rfind("\n") + 1 :]
    if line.count('"') % 2:
        return body.count('"') % 2 == 1 and f'{separator}"' in line
    fields: list[str] = next(_reader(line[:MAX_CELL], separator), [])
    fewest = min((len(row) for row in earlier if filled(row)), default=0)
    return filled(fields) > 0 and len(fields) < fewest


def read_delimited(
    text: str, source: str, known: Collection[str], header: bool | None, lists: bool
) -> Table:
    """`lists` says whether lines of a key followed by its values are possible."""
    if "\r" in text:
        text = re.sub(r"\r+\n?", "\n", text)
    separator = _choose_separator(text, known)
    try:
        rows, lines = _sample(text, separator)
    except csv.Error as error:
        raise InputError(f"{source}: a cell is over {MAX_CELL:,} characters.") from error
    first, names, is_a_guess = find_start(rows, known, header)
    skipped = sum(len(line.group()) for line in islice(re.finditer(".*\n?", text), lines[first]))
    body = text[skipped:].replace("::", UNIT) if separator == UNIT else text[skipped:]
    if not any(map(filled, rows[first:])):
        raise InputError(f"{source} has no rows of data.")
    if lists and names is None and _is_lists(rows[first:], separator):
        cells = _lists(body, separator, first + 1)
        return Table(cells, None, Report(source, len(cells)), is_lists=True)

    widths = Counter(len(row) for row in rows[first:] if filled(row))
    width = len(names) if names else max(widths, key=lambda size: (widths[size], size))
    if width > MAX_COLUMNS:
        raise InputError(f"{source} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    cut = _cut_short(body, separator, rows[first:-1])
    if cut:
        body = body[: body.rfind("\n") + 1]
    try:
        cells = _parse(body, separator, width, multiline=False)
        one_row_a_line = len(cells) == body.count("\n") + (not body.endswith("\n"))
    except pa.ArrowInvalid:
        one_row_a_line = False
    if not one_row_a_line or ('"' in body and f'{separator} "' in body):
        cells = _parse(_regular(body, separator, width, first + 1, source), ",", width, True)
    cells.index += first + 1
    report = Report(source, len(cells) + cut).drop(cut, "the last line is cut short")
    return Table(cells, names, report, is_a_guess)
