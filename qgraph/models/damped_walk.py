"""The damped walk, which needs no training.

Start the walk's amplitude on a user's items, and stop it at an exponentially distributed time with
rate g. What has left the start is the spectral filter s^2 / (g^2 + s^2), and a history r scores

    r Di^-b [ V diag((s^2 / (g^2 + s^2))^p) V' + a V_k V_k' ] Di^b

with the filter scaled to 1 at s = 1. The settings are damping (g^2), power (p), popularity (b),
lowpass (a) and rank (k).
"""

from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from qgraph.graph.adjacency import normalise
from qgraph.graph.chebyshev import coefficients
from qgraph.graph.singular import all_vectors, leading_vectors
from qgraph.graph.sparse import Sparse, exact_product
from qgraph.graph.spectrum import gram
from qgraph.models.scorers import Filter, ItemWeights, Scorer
from qgraph.models.task import Outcome, Task, choose
from recbase.ease import ridge_inverse
from recbase.errors import InputError, require_choice, require_count, require_positive

TUNED = ("damping", "popularity", "lowpass", "rank", "power")
RANKS = [32, 64, 128, 256, 512]
TOLERANCE = 5e-3  # of the Chebyshev series
DENSE_NUMBERS = 2**27  # in V, and so in each of the few other dense matrices


def mean_square(normalised: csr_array) -> float:
    """The mean of s^2. Good dampings are a few times this, on sparse and dense graphs alike."""
    return float(np.square(normalised.data).sum()) / min(normalised.shape)


def cheaper_way(normalised: csr_array) -> str:
    """By the operations that each way needs to fit and then to score every user."""
    (users, items), short = normalised.shape, min(normalised.shape)
    terms = 3 / np.sqrt(2 * mean_square(normalised))
    dense, series = 20 * short**3 + 2 * users * items * short, 40 * users * normalised.nnz * terms
    fits = items * short <= DENSE_NUMBERS
    return "eigh" if fits and dense < max(series, 2e11) else "chebyshev"


@partial(jax.jit, static_argnames="power")
def _by_cholesky(products: jax.Array, damping: float, power: int, scale: jax.Array) -> jax.Array:
    once = jnp.eye(len(products), dtype=products.dtype) - damping * ridge_inverse(products, damping)
    total = once
    for _ in range(power - 1):
        total = exact_product(total, once)
    return ((1 + damping) ** power * total * scale / scale[:, None]).astype(jnp.float32)


def _check(damping: float, popularity: float, lowpass: float, rank: int, power: int) -> None:
    require_positive("damping", damping)
    require_positive("popularity", popularity, or_zero=True)
    require_positive("lowpass", lowpass, or_zero=True)
    require_count("rank", rank, most=4096)
    require_count("power", power, most=16)
    if popularity > 2 or damping < 1e-5:
        raise InputError("popularity must be at most 2, and damping at least 1e-5.")


def fit_walk(task: Task) -> Outcome:
    normalised, given = normalise(task.train), dict(task.settings)
    way = given.pop("way", "auto")
    require_choice("way", way, ("auto", "eigh", "chebyshev"))
    way = cheaper_way(normalised) if way == "auto" else way
    if way == "eigh" and normalised.shape[1] * min(normalised.shape) > 4 * DENSE_NUMBERS:
        raise InputError("There are too many items for way='eigh'. Use way='auto'.")
    degree = np.maximum(task.train.sum(axis=0), 1)
    searching = task.valid is not None and not given.keys() >= set(TUNED)
    spectrum, graph = cache(lambda: all_vectors(normalised)), cache(lambda: Sparse.of(normalised))
    most = given.get("rank", RANKS[-1])
    leading = cache(lambda: leading_vectors(graph(), most, jax.random.key(task.seed)))

    def build(damping: float, popularity: float, lowpass: float, rank: int, power: int) -> Scorer:
        _check(damping, popularity, lowpass, rank, power)
        scale = jnp.asarray((degree**popularity).astype(np.float32))

        def gain(squares: np.ndarray) -> np.ndarray:
            return (squares * (1 + damping) / (squares + damping)) ** power

        if way == "chebyshev":
            series = jnp.asarray(coefficients(lambda x: gain((x + 1) / 2), TOLERANCE))
            vectors = leading()[:, :rank] if lowpass else jnp.zeros((len(degree), 1), jnp.float32)
            gains = jnp.full(vectors.shape[1], lowpass, jnp.float32)
            return Filter(scale, vectors, gains, series, graph())
        if not (searching or lowpass) and normalised.shape[0] >= normalised.shape[1]:
            return ItemWeights(_by_cholesky(gram(normalised), damping, power, scale))
        squares, vectors = spectrum()
        gains = gain(squares) + lowpass * ((np.arange(len(squares)) < rank) & (squares > 1e-6))
        return Filter(scale, vectors, jnp.asarray(gains, jnp.float32), jnp.zeros(0), None)

    dampings = [float(f"{mean_square(normalised) * 2.0**step:.3g}") for step in range(-2, 9)]
    ladders: dict[str, list[Any]] = {
        "damping": dampings,
        "popularity": [0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
        "lowpass": [0.0, 0.2, 0.4, 0.8, 1.6],
        "rank": RANKS,
        "power": [1, 2, 3, 4],
    }
    start = {"damping": dampings[4], "popularity": 0.2, "lowpass": 0.0, "rank": 256, "power": 1}
    settings, log = choose(task._replace(settings=given), ladders, start, build)
    return Outcome(build(**settings), settings | {"way": way}, log)
