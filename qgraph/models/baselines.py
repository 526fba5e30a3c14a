"""The two baselines that need no training: popularity, and EASE (Steck 2019)."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from qgraph.graph.spectrum import gram, ridge_inverse
from qgraph.models.scorers import ItemWeights, Popularity
from qgraph.models.task import Outcome, Task, choose
from recbase.errors import InputError, require_positive

PENALTIES = [1.0, 3.0, 10.0, 25.0, 50.0, 100.0, 200.0, 400.0, 800.0, 1600.0, 3200.0, 1e4, 3e4]
MAX_EASE_ITEMS = 20_000


def fit_popular(task: Task) -> Outcome:
    return Outcome(Popularity(jnp.asarray(task.train.sum(axis=0), np.float32)), {}, pd.DataFrame())


@jax.jit
def _ease_weights(products: jax.Array, penalty: float) -> jax.Array:
    """The B that minimises |R - RB|^2 + penalty |B|^2 with a zero diagonal."""
    inverse = ridge_inverse(products, penalty)
    return jnp.fill_diagonal(-inverse / jnp.diag(inverse), 0, inplace=False)


def fit_ease(task: Task) -> Outcome:
    if (items := task.train.shape[1]) > MAX_EASE_ITEMS:
        raise InputError(
            f"ease needs several items x items matrices, {4 * items**2 / 2**30:.1f} GB each for "
            f"{items:,} items; its limit is {MAX_EASE_ITEMS:,} items. model='walk' has no such limit."
        )
    products = gram(task.train)

    def build(penalty: float) -> ItemWeights:
        require_positive("penalty", penalty)
        return ItemWeights(_ease_weights(products, penalty))

    settings, log = choose(task, {"penalty": PENALTIES}, {"penalty": 200.0}, build)
    return Outcome(build(**settings), settings, log)
