"""The damped walk, which needs no training.

Start the walk's amplitude on a user's items, and stop it at an exponentially distributed time with
rate g. What has left the start is the spectral filter s^2 / (g^2 + s^2), and a history r scores

    r [ (Di^-b V diag((s^2 / (g^2 + s^2))^p) V' + a W V_k V_k') Di^b + m Di^-1 R' Du^-1 R ] T^e

with the filter scaled to 1 at s = 1. Here s and V are those of N = Du^-c R Di^-c, scaled so that
the largest s is 1. W gives the rows of V_k one length, and T holds Good-Turing ratios. The settings
are damping (g^2), power (p), popularity (b), lowpass (a), rank (k), classical (m), normalisation
(c) and good_turing (e).
"""

from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from qgraph.graph.adjacency import half_step, unit_graph
from qgraph.graph.chebyshev import coefficients
from qgraph.graph.degrees import good_turing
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

TUNED = ("damping", "popularity", "lowpass", "power")
# The adjacency's own normalisation, 1/2, gives too much say to rare items and brief users.
UNTUNED: dict[str, Any] = {"normalisation": 0.25, "good_turing": 0.5, "way": "auto"}
OTHERS = ("rank", "classical", *UNTUNED)  # the first two are searched only along with TUNED
LEAST_DAMPING = 1e-5  # float32 cannot resolve s^2 much below this
TOLERANCE = 5e-3  # of the Chebyshev series
DENSE_NUMBERS = 2**27  # in V, and so in each of the few other dense matrices


def mean_square(graph: csr_array) -> float:
    """The mean of s^2. Good dampings are a few times this, on sparse and dense graphs alike."""
    return float(np.square(graph.data).sum()) / min(graph.shape)


def cheaper_way(graph: csr_array, searching: bool) -> str:
    """By the operations that each way needs to fit, to search, and to score every user."""
    (users, items), short = graph.shape, min(graph.shape)
    terms, scored = 3 / np.sqrt(4 * mean_square(graph)), users + searching * 20 * min(users, 4096)
    dense, series = 20 * short**3 + 2 * scored * items * short, 40 * scored * graph.nnz * terms
    fits = items * short <= DENSE_NUMBERS
    return "eigh" if fits and dense < max(series, 2e11) else "chebyshev"


@partial(jax.jit, static_argnames="power")
def _by_cholesky(
    products: jax.Array, damping: float, power: int, entry: jax.Array, exit: jax.Array
) -> jax.Array:
    once = jnp.eye(len(products), dtype=products.dtype) - damping * ridge_inverse(products, damping)
    total = once
    for _ in range(power - 1):
        total = exact_product(total, once)
    return ((1 + damping) ** power * entry[:, None] * total * exit).astype(jnp.float32)


def _evening(leading: jax.Array, entry: np.ndarray, degree: np.ndarray) -> np.ndarray:
    """W: a niche item then points the way as firmly as a hit. The mean length is as by `entry`."""
    lengths = np.linalg.norm(leading, axis=1)
    mean = np.average(lengths * entry, weights=degree)
    # A very short row belongs to an item that V_k misses, and its direction is noise.
    return mean / np.maximum(lengths, 0.01 * lengths.mean() + 1e-30)


def _check(
    damping: float, popularity: float, lowpass: float, power: int, rank: int, classical: float
) -> None:
    require_positive("classical", classical, or_zero=True)
    require_count("rank", rank, most=4096)
    require_positive("lowpass", lowpass, or_zero=True)
    require_count("power", power, most=16)
    require_between("popularity", popularity, -1, 2)
    require_between("damping", damping, LEAST_DAMPING, 1e6)


def fit_walk(task: Task) -> Outcome:
    given = UNTUNED | task.settings
    fixed = {name: given.pop(name) for name in UNTUNED}
    require_choice("way", fixed["way"], ("auto", "eigh", "chebyshev"))
    for name in ("normalisation", "good_turing"):
        require_between(name, fixed[name], 0, 1)
    graph = unit_graph(task.train, fixed["normalisation"])
    searching = task.valid is not None and not given.keys() >= set(TUNED)
    way = cheaper_way(graph, searching) if fixed["way"] == "auto" else fixed["way"]
    if way == "eigh" and graph.shape[1] * min(graph.shape) > 4 * DENSE_NUMBERS:
        raise InputError("There are too many items for way='eigh'. Use way='auto'.")
    users, items = graph.shape
    degree = np.maximum(task.train.count_nonzero(axis=0), 1)
    correction = good_turing(degree) ** fixed["good_turing"]
    spectrum, sparse = cache(lambda: all_vectors(graph)), cache(lambda: Sparse.of(graph))
    step = cache(lambda: Sparse.of(half_step(task.train)))

    @cache
    def leading(rank: int) -> jax.Array:
        if way == "chebyshev":
            return leading_vectors(sparse(), rank, jax.random.key(task.seed))
        squares, vectors = spectrum()
        return vectors[:, :rank] * (squares[:rank] > 1e-6)

    def build(
        damping: float, popularity: float, lowpass: float, power: int, rank: int, classical: float
    ) -> Scorer:
        _check(damping, popularity, lowpass, power, rank, classical)
        entry, exit = degree ** -float(popularity), degree ** float(popularity) * correction
        if way == "eigh" and not (searching or lowpass or classical) and users >= items:
            return ItemWeights(_by_cholesky(gram(graph), damping, power, entry, exit))

        def gain(squares: np.ndarray) -> np.ndarray:
            return (squares * (1 + damping) / (squares + damping)) ** power

        first = leading(rank) if lowpass else jnp.zeros((len(degree), 1))
        low = lowpass * _evening(first, entry, degree)
        arrays: list[Any] = [entry, low, classical / degree, exit, first]
        if way == "eigh":
            arrays += [spectrum()[1], gain(spectrum()[0]), []]
        else:
            arrays += [first[:, :0], [], coefficients(lambda x: gain((x + 1) / 2), TOLERANCE)]
        placed = [jnp.asarray(array, jnp.float32) for array in arrays]
        graphs = None if way == "eigh" else sparse(), step() if classical else None
        return Filter._make([*placed, *graphs])

    unit = max(mean_square(graph), 4 * LEAST_DAMPING)
    dampings = [float(f"{unit * 2 ** (step / 2):.3g}") for step in range(-4, 17)]
    ranks = [2**step for step in range(11) if 2**step <= max(min(graph.shape) // 2, 1)]
    ladders: dict[str, list[Any]] = {
        "rank": ranks,
        "lowpass": [0.0, 0.1, 0.2, 0.4, 0.8],
        "damping": dampings,
        "classical": [0.0, 0.5, 1.0, 2.0, 4.0],
        "popularity": [-0.2, -0.1, 0.0, 0.1, 0.2, 0.3, 0.4, 0.5],
        "power": [1, 2, 3, 4],
    }
    start = {"lowpass": 0.2, "damping": dampings[6], "popularity": 0.1, "power": 2}
    start |= {"rank": min(ranks[-1], 128), "classical": 0.0}
    settings, trials = choose(task._replace(settings=given), ladders, start, build)
    return Outcome(build(**settings), settings | fixed | {"way": way}, trials)
