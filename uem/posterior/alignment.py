"""One numbering of the groups: largest first in the best run, and all else matched to that."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from uem.inference.result import Result
from uem.model.layout import Layout


def profiles(layout: Layout, cells: np.ndarray) -> np.ndarray:
    """p(value, group) [values of every field, groups], scaled to sum to one."""
    tables = layout.shapes.split(cells)
    joint = np.concatenate([tables[name] for name in layout.spec.group_tables]) * tables["theta"]
    return joint / len(layout.spec.group_tables)


def matching_order(layout: Layout, reference: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """For each group of `reference`, the group of `cells` that overlaps it the most."""
    overlap = np.sqrt(profiles(layout, reference)).T @ np.sqrt(profiles(layout, cells))
    return linear_sum_assignment(overlap, maximize=True)[1]


def distance(layout: Layout, cells: np.ndarray, other: np.ndarray) -> float:
    """The share of probability that two aligned sets of tables put in different groups."""
    return float(np.abs(profiles(layout, cells) - profiles(layout, other)).sum() / 2)


def align(result: Result) -> Result:
    """Relabel each start, or each draw. A changed program's own sites are left as they are."""
    layout = result.layout

    def largest_first(cells: np.ndarray) -> np.ndarray:
        return layout.relabelling(np.argsort(-layout.shapes.split(cells)["theta"], kind="stable"))

    if result.counts is not None:
        reference = result.mean(result.best)
        reference = reference[largest_first(reference)]
        orders = (
            matching_order(layout, reference, result.mean(r)) for r in range(len(result.counts))
        )
        pairs = zip(result.counts, orders, strict=True)
        return replace(
            result, counts=np.stack([c[layout.relabelling(order)] for c, order in pairs])
        )

    assert result.log_draws is not None
    result = replace(result, log_draws=(draws := result.log_draws.copy()))
    reference = np.exp(draws[result.best, -1])
    for _ in range(2):  # first to one draw, then to the mean that this makes meaningful
        for draw in draws.reshape(-1, layout.size):
            draw[:] = draw[layout.relabelling(matching_order(layout, reference, np.exp(draw)))]
        reference = result.mean(result.best)
    return replace(result, log_draws=draws[..., largest_first(reference)])
