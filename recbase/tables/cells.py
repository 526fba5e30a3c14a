"""A column's cells as ids or as numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa

from recbase.errors import InputError
from recbase.vocabulary import Vocabulary

# For numbers, dates and words only: among ids, `NA` is an id like any other.
NOTHING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "\\n", "<na>")


def bad_cell(column: pd.Series, is_bad: np.ndarray, problem: str) -> InputError:
    """An error that points at the first bad cell."""
    at = int(np.argmax(is_bad))
    place = f"{column.attrs.get('source', 'Table')}, row {column.index[at]}, {column.name}"
    return InputError(f"{place}: {str(column.iloc[at])[:60]!r} {problem}")


def as_text(column: pd.Series) -> pd.Series:
    """Without surrounding spaces, and empty where a cell says that it holds nothing."""
    text = column.astype("str").fillna("").str.strip()
    short = (text.str.len() <= 4).to_numpy(copy=True)
    short[short] = text[short].str.lower().isin(NOTHING)
    return text.mask(short, "") if short.any() else text


def read_ids(kind: str, column: pd.Series) -> tuple[Vocabulary, np.ndarray]:
    """The ids, and each cell's row, -1 if it is empty. Only surrounding spaces are ignored."""
    try:
        raw, rows = Vocabulary.encode(kind, column)
    except (TypeError, pa.ArrowNotImplementedError):
        nested = np.array([not pd.api.types.is_scalar(cell) for cell in column])
        raise bad_cell(column, nested, f"is not a single {kind}.") from None
    ids = pd.Series(raw.ids).infer_objects()
    if ids.dtype == object and ids.map(type).eq(str).any():
        ids = ids.astype("str")  # 7 beside "7" is one id, saved in two ways
    rounded = np.zeros(len(ids), bool)
    if ids.dtype == "str":
        ids = ids.str.strip()
        ids = ids.mask(ids == "")
        if (broken := ids.str.contains("\n").to_numpy()).any() and kind != "activity":
            raise bad_cell(column, rows == broken.argmax(), "runs over lines. Is a quote unclosed?")
        if (
            ids.dropna().str.fullmatch(r"\d+\.0").all()
        ):  # pandas writes whole numbers so, beside gaps
            ids = ids.str.removesuffix(".0")
        rounded = ids.str.fullmatch(r"\d([.,]\d+)?[Ee]\+\d\d").to_numpy()
    elif ids.dtype.kind == "f":
        rounded = (ids.abs() >= 2**53).to_numpy()
        ids = ids.astype("int64") if not rounded.any() and (ids % 1 == 0).all() else ids
    if rounded.any():  # different ids may have become one
        advice = "is an id that was rounded, as a spreadsheet does. Keep the column as text."
        raise bad_cell(column, rows == rounded.argmax(), advice)
    vocabulary, merged = Vocabulary.encode(kind, ids)
    return vocabulary, rows if len(vocabulary) == len(raw) else np.append(merged, np.int32(-1))[
        rows
    ]


def plain_numbers(column: pd.Series) -> np.ndarray | None:
    """The column as float64, if every cell is a number as programs write them."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    try:
        text = pa.array(column.astype("str"))
        text[:100].cast(pa.float64())  # Arrow fails only once it has tried every cell
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def read_numbers(column: pd.Series, *, below_1000: bool = False) -> np.ndarray:
    """Numbers with a decimal point or comma; NaN where there is none.

    `1,234` could have either kind of comma, unless other cells or `below_1000` settle it.
    """
    if (numbers := plain_numbers(column)) is not None:
        return numbers
    text = as_text(column).str.normalize("NFKC").str.replace("−", "-").str.lower()
    text = text.replace({"true": "1", "false": "0"}).str.replace(
        r"[ '’](?=\d{3}\b)|°$", "", regex=True
    )
    has_comma = text.str.contains(",", regex=False)
    grouped = text.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
    if has_comma.any() and grouped[has_comma].all() and not below_1000:
        if not text.str.contains(r"\.|,.*,").any():
            advice = "could have a decimal or a thousands comma. Write it without the comma."
            raise bad_cell(column, has_comma.to_numpy(), advice)
        text = text.str.replace(",", "")
    else:
        dotted = text.str.fullmatch(r"[-+]?\d{1,3}(\.\d{3})+,\d*")
        text = text.mask(dotted, text.str.replace(".", "")).str.replace(",", ".")
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (unread := np.isnan(numbers) & (text != "").to_numpy()).any():
        raise bad_cell(column, unread, "is not a number.")
    return numbers
