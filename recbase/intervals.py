"""Differences between models, with intervals paired over users."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtrit

LEVEL = 0.95


def paired_comparison(values: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Each model's mean, and its difference from `reference` with a 95% t interval.

    `values` has a column for each model, and a row for each list, indexed by its user. A user's
    rows, from several queries or seeds, are not independent, so errors are clustered by user.
    """
    differences = values.sub(values[reference], axis=0)
    difference = differences.mean()
    by_user = (differences - difference).groupby(level=0, sort=False).sum()
    users = len(by_user)
    error = np.sqrt((by_user**2).sum() * users / max(users - 1, 1)) / len(values)
    margin = stdtrit(users - 1, (1 + LEVEL) / 2) * error
    return pd.DataFrame(
        {
            "mean": values.mean(),
            "difference": difference,
            "low": difference - margin,
            "high": difference + margin,
        }
    ).rename_axis("model")


def paired_table(
    per_list: Mapping[str, pd.DataFrame], reference: str | None = None
) -> pd.DataFrame:
    """`paired_comparison` of each metric. The models' frames have the same rows and columns."""
    first = next(iter(per_list))
    tables = {
        metric: paired_comparison(
            pd.DataFrame(
                {model: values[metric].to_numpy() for model, values in per_list.items()},
                per_list[first].index,
            ),
            reference or first,
        )
        for metric in per_list[first]
    }
    return pd.concat(tables, names=["metric"])
