"""Finding items by their titles."""

import re
from typing import Any

import pandas as pd

from recbase.errors import InputError, listing
from recbase.vocabulary import Vocabulary, as_list


def as_ids(items: Vocabulary, titles: pd.Series | None, wanted: Any) -> list[Any] | None:
    """`wanted`, with whatever is no id but is one item's whole title replaced by that item's id."""
    if wanted is None:
        return None
    wanted = as_list(wanted)
    if titles is None:
        return wanted
    rows = items.find(wanted)
    return [
        each if row >= 0 else _titled(titles, each) for each, row in zip(wanted, rows, strict=True)
    ]


def _titled(titles: pd.Series, text: Any) -> Any:
    close = titles.dropna()
    for word in re.findall(r"\w+", str(text))[:20]:
        close = close[close.str.contains(word, case=False, regex=False)]
    same = close[close.str.lower() == str(text).strip().lower()]
    if len(same) == 1:
        return same.index[0]
    if close.empty:
        return text
    shortest = close.sort_values(key=lambda values: values.str.len(), kind="stable")
    options = (f"{id_}: {title}" for id_, title in shortest.items())
    raise InputError(
        f"Unknown item: {text!r}. Give the id or whole title of one of {listing(options, 5)}"
    )
