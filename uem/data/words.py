"""A column of lists, delimited tags or free text, to each post's words."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple
from urllib.parse import unquote_plus

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from recbase.errors import InputError
from recbase.tables.cells import as_text, bad_cell, read_ids
from recbase.tables.table import plain_name
from recbase.vocabulary import Vocabulary, is_many

TAG_COLUMNS = [
    "words",
    "activities",
    "tags",
    "usertags",
    "hashtags",
    "keywords",
    "labels",
    "scenes",
    "タグ",
    "単語",
]
LABEL_COLUMNS = [
    "activity",
    "word",
    "tag",
    "category",
    "venuecategory",
    "poitheme",
    "theme",
    "カテゴリ",
    "行動",
]
TEXT_COLUMNS = [
    "text",
    "caption",
    "postbody",
    "body",
    "description",
    "review",
    "comment",
    "content",
    "title",
    "本文",
]
DELIMITERS = ",;|、，"
BETWEEN_WORDS = r"[^\p{L}\p{M}\p{N}_]+"
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]{8,}"
MAX_WORDS_A_POST = 100_000

Tokenizer = Callable[[str], Iterable[str]]


class Words(NamedTuple):
    vocabulary: Vocabulary
    tokens: np.ndarray
    lengths: np.ndarray
    separator: str | None  # how the cells were split; None for lists


def choose_separator(text: pd.Series, label: str) -> str:
    """A delimiter; "text" for prose; or "none" where each cell is one label."""
    name = plain_name(label.removeprefix("column "))
    sample = text.iloc[:: max(len(text) // 5_000, 1)]
    sample = sample[sample != ""]
    spaced = sample.str.contains(r"\S\s+\S").sum()
    shares = {mark: sample.str.contains(mark, regex=False).sum() for mark in DELIMITERS}
    mark = max(shares, key=shares.__getitem__)
    if name in TEXT_COLUMNS:
        return "text"
    pieces = len(sample) + sample.str.count(f"[{mark}]").sum()
    if name not in TAG_COLUMNS + LABEL_COLUMNS and sample.str.count(r"\s+").sum() > 2.5 * pieces:
        return "text"
    if shares[mark] > (0.5 * len(sample) if name in LABEL_COLUMNS else 0.2 * spaced):
        return mark
    return "none" if name in LABEL_COLUMNS else " "


def _split(text: pd.Series, separator: str) -> pa.Array:
    if separator == "text":
        text = text.str.normalize("NFKC").str.lower().str.replace(r"https?://\S+", " ", regex=True)
        unspaced = text.str.len().sum() - text.str.replace(UNSPACED, "", regex=True).str.len().sum()
        if unspaced > 0.3 * text.str.len().sum():
            raise InputError(
                "The text is in a script written without spaces. "
                "Pass a function from text to words as tokenizer= (--tokenizer module:function)."
            )
    cells = pa.table({"text": text})["text"].combine_chunks()
    if separator == "text":
        return pc.split_pattern_regex(cells, BETWEEN_WORDS)
    if separator == " ":
        return pc.utf8_split_whitespace(cells)
    return pc.split_pattern(cells, "\0" if separator == "none" else separator)


def _written_list(text: str) -> list[str]:
    """A list as pandas, NumPy, JSON or PostgreSQL writes it into a cell."""
    entries = re.findall(r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^,\s]+)""", text[1:-1])
    quoted = any(double or single for double, single, _ in entries)
    if not quoted and "," in text:
        return text[1:-1].split(",")
    return [_unescaped("".join(entry)) for entry in entries]


def _unescaped(word: str) -> str:
    return word.encode("latin-1", "backslashreplace").decode("unicode_escape", "replace")


def read_words(
    column: pd.Series, separator: str | None, tokenizer: Tokenizer | None, url_encoded: bool
) -> Words:
    """Tags are kept as written, but for surrounding spaces; free text goes to lower case."""
    if column.dtype.kind in "iuf":
        vocabulary, rows = read_ids("activity", column)
        return Words(vocabulary, rows[rows >= 0], (rows >= 0).astype(np.int32), None)
    if tokenizer is not None and (column.dtype == "str" or not column.map(is_many).any()):
        column = as_text(column).map(lambda text: list(tokenizer(text)) if text else [])
    if column.dtype != "str" and column.map(is_many).any():
        if column.map(lambda cell: isinstance(cell, str) and bool(cell.strip())).any():
            raise bad_cell(column, ~column.map(is_many).to_numpy(), "is not a list, as others are.")
        flat, separator = column.reset_index(drop=True).explode(), None
        post, pieces = flat.index.to_numpy(), flat
    else:
        text = as_text(column)
        if text.str.fullmatch(r"(\[.*\]|\{.*\}|\(('.*)?\))?").all() and (text != "").any():
            return read_words(text.map(_written_list).rename(column.name), None, None, url_encoded)
        separator = separator or choose_separator(text, str(column.name))
        lists = _split(text, separator)
        post, pieces = pc.list_parent_indices(lists).to_numpy(), lists.flatten().to_pandas()
    vocabulary, rows = read_ids("activity", pieces.rename(column.name))
    if url_encoded:
        vocabulary, decoded = Vocabulary.encode("activity", vocabulary.ids.map(unquote_plus))
        rows = np.append(decoded, np.int32(-1))[rows]
    lengths = np.bincount(post[rows >= 0], minlength=len(column)).astype(np.int32)
    if lengths.max() > MAX_WORDS_A_POST:
        raise bad_cell(column, lengths > MAX_WORDS_A_POST, f"has over {MAX_WORDS_A_POST:,} words.")
    return Words(vocabulary, rows[rows >= 0], lengths, separator)
