"""How data sets, models and results show themselves, in a terminal and in a notebook."""

from collections.abc import Sequence
from html import escape
from textwrap import fill
from typing import NamedTuple

import pandas as pd

from recbase.tables.write import as_html, spell_out_controls


class Card(NamedTuple):
    title: str
    lines: Sequence[str] = ()
    tables: Sequence[pd.DataFrame] = ()


class Displayed:
    """Whatever has a `_card` prints as it."""

    def _card(self) -> Card:
        raise NotImplementedError

    def _preview(self) -> Sequence[pd.DataFrame]:
        """Tables for which only a notebook has room."""
        return ()

    def __repr__(self) -> str:
        title, lines, tables = self._card()
        lines = [
            fill(
                spell_out_controls(line),
                100,
                initial_indent="  ",
                subsequent_indent="    ",
                break_long_words=False,
                break_on_hyphens=False,
            )
            for line in lines
        ]
        shown = (table.round(4).to_string(na_rep="") for table in tables)
        return "\n\n".join(["\n".join([title, *lines]), *shown])

    def _repr_html_(self) -> str:
        title, lines, tables = self._card()
        items = "".join(f"<li>{escape(line)}</li>" for line in lines)
        shown = "".join(map(as_html, (*tables, *self._preview())))
        # The classes keep a notebook from typesetting whatever lies between two dollar signs.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<strong>{escape(title)}</strong><ul>{items}</ul>{shown}</div>"
        )
