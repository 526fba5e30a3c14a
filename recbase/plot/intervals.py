"""Differences between models, with their intervals."""

import pandas as pd

from recbase.plot.style import COLOURS, GREY, Figure, label_rows, panels, short


def differences(table: pd.DataFrame, measure: str) -> Figure:
    """A panel for each first level of a stack of `paired_comparison`s."""
    parts = {name: rows.droplevel(0) for name, rows in table.groupby(level=0, sort=False)}
    height = 1.1 + 0.3 * max(map(len, parts.values()))
    figure, axes = panels(len(parts), 2, (5.2, height))
    for ax, (name, rows) in zip(axes, parts.items(), strict=True):
        middle = rows["difference"]
        errors = middle - rows["low"], rows["high"] - middle
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.errorbar(middle, range(len(rows)), xerr=errors, fmt="o", color=COLOURS[0], capsize=3)
        label_rows(ax, (f"{short(model, 22)}  {mean:.3f}" for model, mean in rows["mean"].items()))
        reference = short((middle.abs() + errors[1].fillna(0)).idxmin())
        ax.set(title=name, xlabel=f"{measure} less that of {reference}, with 95% interval")
        ax.locator_params(axis="x", nbins=5)
    return figure
