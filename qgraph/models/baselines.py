"""The two baselines that need no training: popularity, and EASE."""

import jax.numpy as jnp
import numpy as np
import pandas as pd

from qgraph.graph.spectrum import gram
from qgraph.models.scorers import ItemWeights, Popularity
from qgraph.models.task import Outcome, Task, choose
from recbase.ease import MAX_ITEMS, PENALTIES, ease_weights
from recbase.errors import InputError, require_positive


def fit_popular(task: Task) -> Outcome:
    return Outcome(Popularity(jnp.asarray(task.train.sum(axis=0), np.float32)), {}, pd.DataFrame())


def fit_ease(task: Task) -> Outcome:
    if (items := task.train.shape[1]) > MAX_ITEMS:
        raise InputError(
            f"ease needs several items x items matrices, {4 * items**2 / 2**30:.1f} GB each for "
            f"{items:,} items; its limit is {MAX_ITEMS:,} items. model='walk' has no such limit."
        )
    products = gram(task.train)

    def build(penalty: float) -> ItemWeights:
        require_positive("penalty", penalty)
        return ItemWeights(ease_weights(products, penalty))

    settings, trials = choose(task, {"penalty": PENALTIES}, {"penalty": 200.0}, build)
    return Outcome(build(**settings), settings, trials)
