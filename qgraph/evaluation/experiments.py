"""Many fits at once: comparing models, and searching one model's settings."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qgraph.data.read import as_interactions
from qgraph.data.splits import carve_validation
from qgraph.evaluation.protocol import evaluate
from qgraph.fitting import fit
from qgraph.models.registry import MODELS
from qgraph.models.task import VALIDATION_K, Validation
from recbase.errors import InputError, require_choice, require_count
from recbase.intervals import paired_table
from recbase.vocabulary import as_list


def compare(
    data: Any,
    models: Sequence[str] | Mapping[str, Mapping[str, Any]] = ("walk", "ease", "popular"),
    *,
    seed: int | Iterable[int] = (0, 1, 2),
    **options: Any,
) -> pd.DataFrame:
    """Each model's mean of each metric, and its difference from the first with a 95% interval.

    `models` are names, or a dict of labels to `evaluate`'s arguments, such as
    `{"wide": {"model": "lightgcn", "width": 128}}`. Each `seed` sets both the split and the fit.
    """
    data = as_interactions(data)
    named = models if isinstance(models, Mapping) else {name: {} for name in as_list(models)}
    arguments = {label: {"model": label, **options, **own} for label, own in named.items()}
    for each in arguments.values():
        require_choice("model", each["model"], MODELS)
    seeds = as_list(seed)
    if not (seeds and arguments):
        raise InputError("Give at least one model and one seed.")
    return paired_table(
        {
            label: pd.concat([evaluate(data, seed=seed, **each).per_user for seed in seeds])
            for label, each in arguments.items()
        }
    )


class Search(NamedTuple):
    best: dict[str, Any]  # to pass to `qgraph.fit`
    trials: pd.DataFrame  # best first


def tune(
    data: Any,
    model: str,
    grid: Mapping[str, Sequence[Any]],
    *,
    valid: Any = None,
    trials: int = 20,
    seed: int = 0,
    **options: Any,
) -> Search:
    """Try the grid, or `trials` random points of a larger one, by nDCG@10 on validation rows.

    Those are `valid`, or a tenth of `data`. Keep the test rows out of both.
    """
    require_count("trials", trials)
    train, grid = as_interactions(data), {name: as_list(values) for name, values in grid.items()}
    if valid is None:
        train, valid = carve_validation(train, seed)
    if valid is None or not 0 < prod(map(len, grid.values())) <= 10**6:
        raise InputError("Tuning needs users with three or more items, and 1 to 1,000,000 points.")
    valid, points = as_interactions(valid), list(product(*grid.values()))
    order = np.sort(np.random.default_rng(seed).permutation(len(points))[:trials])
    candidates, scores = [dict(zip(grid, points[at], strict=True)) for at in order], []
    for candidate in candidates:
        fitted = fit(train, model, seed, valid=valid, **options | candidate)
        validation = Validation.of(fitted.train, fitted.seen - fitted.train, len(fitted.users))
        scores.append(validation.ndcg(fitted.outcome.scorer))
    table = pd.DataFrame(candidates).assign(**{f"ndcg@{VALIDATION_K}": scores})
    best_first = np.argsort(-np.array(scores), kind="stable")
    return Search(candidates[best_first[0]], table.iloc[best_first].reset_index(drop=True))
