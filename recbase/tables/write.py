"""Tables on their way out, with users' text kept as text."""

import json
import re
from typing import Any

import pandas as pd

FORMULA_START = re.compile(r"\A(?=\s*[-=+@]|[\t\r])(?![-+]?\d+(\.\d+)?\Z)")
DEGREES = dict.fromkeys(("lat", "lon"), "{:.5f}".format)
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _map_text(frame: pd.DataFrame, pattern: re.Pattern[str], replacement: Any) -> pd.DataFrame:
    def changed(cell: object) -> object:
        return pattern.sub(replacement, cell) if isinstance(cell, str) else cell

    return frame.assign(
        **{
            name: column.map({cell: changed(cell) for cell in column.unique()})
            for name, column in frame.items()
            if column.dtype.kind not in "biufM"
        }
    )


def _escaped(found: re.Match[str]) -> str:
    return repr(found[0])[1:-1]


def spell_out_controls(text: str) -> str:
    return CONTROL.sub(_escaped, text)


def as_csv(frame: pd.DataFrame, header: bool = True) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    return _map_text(frame, FORMULA_START, "'").to_csv(
        index=False, header=header, lineterminator="\n"
    )


def as_json(frame: pd.DataFrame) -> str:
    """A list of records, with every id exactly as it is."""
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return json.dumps(records, ensure_ascii=False, default=str) + "\n"


def as_table(frame: pd.DataFrame) -> str:
    """Aligned columns, with control characters spelled out so that a terminal cannot obey them."""
    if frame.empty:
        return "(no rows)\n"
    visible = _map_text(frame, CONTROL, _escaped)
    with pd.option_context("display.unicode.east_asian_width", True):
        return (
            visible.to_string(
                index=False, formatters=DEGREES, float_format="{:.4g}".format, na_rep=""
            )
            + "\n"
        )


def as_html(frame: pd.DataFrame) -> str:
    named = any(frame.index.names)
    return frame.to_html(
        index=named, na_rep="", float_format="{:.4g}".format, border=0, max_rows=60
    )


WRITERS = {"table": as_table, "csv": as_csv, "json": as_json}
