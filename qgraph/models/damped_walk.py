"""The damped walk, which needs no training.

Start the walk's amplitude on a user's items, and stop it at an exponentially distributed time with
rate g. What has left the start is the spectral filter s^2 / (g^2 + s^2), and a history r scores

    r Di^-(c+b) [ V diag((s^2 / (g^2 + s^2))^p) V' + a V_k V_k' ] Di^(c+b)

with the filter scaled to 1 at s = 1. Here s and V are those of `unit_graph`, Du^-1/4 R Di^-c. The
settings are damping (g^2 over the mean s^2), power (p), popularity (b), normalisation (c),
lowpass (a) and rank (k).
"""

from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from qgraph.graph.adjacency import unit_graph
from qgraph.graph.chebyshev import coefficients
from qgraph.graph.singular import all_vectors, leading_vectors
from qgraph.graph.spectrum import gram
from qgraph.models.scorers import Filter, ItemWeights, Scorer
from qgraph.models.task import Outcome, Task, choose
from recbase.dense import exact_product, ridge_inverse
from recbase.errors import (
    InputError,
    require_between,
    require_choice,
    require_count,
    require_positive,
)
from recbase.sparse import Sparse

LADDERS: dict[str, list[Any]] = {
    "damping": [0.25, 0.5, 1.0, 1.4, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 32.0, 64.0, 256.0],
    "popularity": [-0.4, -0.3, -0.2, -0.1, 0.0, 0.1, 0.2],
    "normalisation": [0.25, 0.4],
    "power": [1, 2, 3, 4],
    "lowpass": [0.0, 0.2, 0.4, 0.8],
}
START = {"damping": 3.0, "popularity": -0.1, "normalisation": 0.25, "power": 2, "lowpass": 0.0}
UNTUNED: dict[str, Any] = {"rank": 256, "way": "auto"}
LEAST_RIDGE = 1e-5  # float32 cannot resolve s^2 much below this
TOLERANCE = 5e-3  # of the Chebyshev series
TERMS = 12  # in a typical one
DENSE_NUMBERS = 2**27  # in V, and so in each of the few other dense matrices


def cheaper_way(matrix: csr_array) -> str:
    """By the operations that each way needs to fit and then to score every user."""
    (users, items), short = matrix.shape, min(matrix.shape)
    dense, series = 20 * short**3 + 2 * users * items * short, 40 * TERMS * users * matrix.nnz
    fits = items * short <= DENSE_NUMBERS
    return "eigh" if fits and dense < max(series, 2e11) else "chebyshev"


@partial(jax.jit, static_argnames="power")
def _by_cholesky(products: jax.Array, ridge: float, power: int, scale: jax.Array) -> jax.Array:
    once = jnp.eye(len(products), dtype=products.dtype) - ridge * ridge_inverse(products, ridge)
    total = once
    for _ in range(power - 1):
        total = exact_product(total, once)
    return ((1 + ridge) ** power * total * scale / scale[:, None]).astype(jnp.float32)


def _check(
    damping: float, popularity: float, normalisation: float, power: int, lowpass: float
) -> None:
    require_positive("damping", damping)
    require_between("popularity", popularity, -2, 2)
    require_between("normalisation", normalisation, 0, 1)
    require_count("power", power, most=16)
    require_positive("lowpass", lowpass, or_zero=True)


def fit_walk(task: Task) -> Outcome:
    given, (users, items) = UNTUNED | task.settings, task.train.shape
    rank, way = map(given.pop, UNTUNED)
    require_count("rank", rank, most=4096)
    require_choice("way", way, ("auto", "eigh", "chebyshev"))
    way = cheaper_way(task.train) if way == "auto" else way
    if way == "eigh" and items * min(users, items) > 4 * DENSE_NUMBERS:
        raise InputError("There are too many items for way='eigh'. Use way='auto'.")
    degree = np.maximum(task.train.sum(axis=0), 1)
    searching = task.valid is not None and not given.keys() >= LADDERS.keys()
    # Each of these is worked out at most once for each normalisation.
    graph = cache(partial(unit_graph, task.train))
    spectrum, sparse = cache(lambda c: all_vectors(graph(c))), cache(lambda c: Sparse.of(graph(c)))
    leading = cache(lambda c: leading_vectors(sparse(c), rank, jax.random.key(task.seed)))

    def build(
        damping: float, popularity: float, normalisation: float, power: int, lowpass: float
    ) -> Scorer:
        _check(damping, popularity, normalisation, power, lowpass)
        scale = jnp.asarray((degree ** (normalisation + popularity)).astype(np.float32))
        mean_square = float(np.square(graph(normalisation).data).sum()) / min(users, items)
        ridge = max(damping * mean_square, LEAST_RIDGE)

        def gain(squares: np.ndarray) -> np.ndarray:
            return (squares * (1 + ridge) / (squares + ridge)) ** power

        if way == "chebyshev":
            series = jnp.asarray(coefficients(lambda x: gain((x + 1) / 2), TOLERANCE))
            vectors = leading(normalisation) if lowpass else jnp.zeros((items, 1), jnp.float32)
            gains = jnp.full(vectors.shape[1], lowpass, jnp.float32)
            return Filter(scale, vectors, gains, series, sparse(normalisation))
        if not (searching or lowpass) and users >= items:
            return ItemWeights(_by_cholesky(gram(graph(normalisation)), ridge, power, scale))
        squares, vectors = spectrum(normalisation)
        gains = gain(squares) + lowpass * ((np.arange(len(squares)) < rank) & (squares > 1e-6))
        return Filter(scale, vectors, jnp.asarray(gains, jnp.float32), jnp.zeros(0), None)

    settings, trials = choose(task._replace(settings=given), LADDERS, START, build)
    return Outcome(build(**settings), settings | {"rank": rank, "way": way}, trials)
