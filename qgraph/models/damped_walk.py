"""The damped walk, which needs no training.

Start the walk's amplitude on a user's items, and stop it at an exponentially distributed time with
rate g. What has left the start is the spectral filter s^2 / (g^2 + s^2), and a history r scores

    r [ Di^-b V diag((s^2 / (g^2 + s^2))^p) V' + a W V_k V_k' ] Di^b T^e

with the filter scaled to 1 at s = 1. Here s and V are those of N = Du^-c R Di^-c, scaled so that
the largest s is 1. W gives the rows of V_k one length, and T holds Good-Turing ratios. The settings
are damping (g^2), power (p), popularity (b), lowpass (a), rank (k), normalisation (c) and
good_turing (e).
"""

from functools import cache, cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from scipy.sparse import csr_array

from qgraph.graph.adjacency import unit_graph
from qgraph.graph.chebyshev import coefficients
from qgraph.graph.degrees import good_turing
from qgraph.graph.singular import all_vectors, leading_vectors
from qgraph.graph.spectrum import gram
from qgraph.models.scorers import Filter, ItemWeights, Scorer
from qgraph.models.task import Outcome, Search, Task, choose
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
UNTUNED: dict[str, Any] = {"good_turing": 0.5, "way": "auto"}
OTHERS = ("rank", "normalisation", *UNTUNED)
NORMALISATIONS = (0.25, 0.5)  # the adjacency's own, 1/2, often gives rare items too much say
LEAST_DAMPING = 1e-5  # float32 cannot resolve s^2 much below this
TOLERANCE = 5e-3  # of the Chebyshev series
DENSE_NUMBERS = 2**27  # in V, and so in each of the few other dense matrices


def mean_square(graph: csr_array) -> float:
    """The mean of s^2. Good dampings are a few times this, on sparse and dense graphs alike."""
    return float(np.square(graph.data).sum()) / min(graph.shape)


def cheaper_way(graph: csr_array) -> str:
    """By the operations that each way needs to fit and then to score every user."""
    (users, items), short = graph.shape, min(graph.shape)
    terms = 3 / np.sqrt(4 * mean_square(graph))
    dense, series = 20 * short**3 + 2 * users * items * short, 40 * users * graph.nnz * terms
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
    """W: a niche item then points the way as firmly as a hit. Over all rows, it equals `entry`."""
    lengths = np.linalg.norm(leading, axis=1)
    mean = np.average(lengths * entry, weights=degree)
    # A very short row belongs to an item that V_k misses, and its direction is noise.
    return mean / np.maximum(lengths, 0.01 * lengths.mean() + 1e-30)


def _check(damping: float, popularity: float, lowpass: float, power: int, rank: int) -> None:
    require_count("rank", rank, most=4096)
    require_positive("lowpass", lowpass, or_zero=True)
    require_count("power", power, most=16)
    require_between("popularity", popularity, -1, 2)
    require_between("damping", damping, LEAST_DAMPING, 1e6)


class Walks:
    """The walks on one normalised graph, which share its decompositions."""

    def __init__(self, task: Task, normalisation: float, way: str, correction: float) -> None:
        require_between("normalisation", normalisation, 0, 1)
        self.task, self.normalisation = task, normalisation
        self.graph = graph = unit_graph(task.train, normalisation)
        self.way = cheaper_way(graph) if way == "auto" else way
        if self.way == "eigh" and graph.shape[1] * min(graph.shape) > 4 * DENSE_NUMBERS:
            raise InputError("There are too many items for way='eigh'. Use way='auto'.")
        self.degree = np.maximum(task.train.count_nonzero(axis=0), 1)
        self.correction = good_turing(self.degree) ** correction
        self.leading = cache(self._leading)

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, jax.Array]:
        return all_vectors(self.graph)

    @cached_property
    def sparse(self) -> Sparse:
        return Sparse.of(self.graph)

    def _leading(self, rank: int) -> jax.Array:
        if self.way == "chebyshev":
            return leading_vectors(self.sparse, rank, jax.random.key(self.task.seed))
        squares, vectors = self.spectrum
        return vectors[:, :rank] * (squares[:rank] > 1e-6)

    def search(self) -> Search:
        unit = max(mean_square(self.graph), 4 * LEAST_DAMPING)
        dampings = [float(f"{unit * 2 ** (step / 2):.3g}") for step in range(-4, 17)]
        ranks = [2**step for step in range(11) if 2**step <= max(min(self.graph.shape) // 2, 1)]
        ladders: dict[str, list[Any]] = {
            "normalisation": [self.normalisation],
            "rank": ranks,
            "lowpass": [0.0, 0.1, 0.2, 0.4, 0.8],
            "damping": dampings,
            "popularity": [-0.2, -0.1, 0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
            "power": [1, 2, 3, 4],
        }
        # Stronger normalisation takes more from popular items, so more is given back.
        lowpass, popularity = (0.2, 0.1) if self.normalisation < 0.4 else (0.4, 0.3)
        start = self.normalisation, min(ranks[-1], 128), lowpass, dampings[6], popularity, 2
        return Search(ladders, dict(zip(ladders, start, strict=True)))

    def scorer(
        self, damping: float, popularity: float, lowpass: float, power: int, rank: int
    ) -> Scorer:
        _check(damping, popularity, lowpass, power, rank)
        entry = self.degree ** -float(popularity)
        exit, (users, items) = self.correction / entry, self.graph.shape
        if self.way == "eigh" and self.task.valid is None and not lowpass and users >= items:
            return ItemWeights(_by_cholesky(gram(self.graph), damping, power, entry, exit))

        def gain(squares: np.ndarray) -> np.ndarray:
            return (squares * (1 + damping) / (squares + damping)) ** power

        first = self.leading(rank) if lowpass else jnp.zeros((items, 1))
        arrays: list[Any] = [entry, lowpass * _evening(first, entry, self.degree), exit, first]
        if self.way == "eigh":
            arrays += [self.spectrum[1], gain(self.spectrum[0]), []]
        else:
            arrays += [first[:, :0], [], coefficients(lambda x: gain((x + 1) / 2), TOLERANCE)]
        placed = [jnp.asarray(array, jnp.float32) for array in arrays]
        return Filter._make([*placed, None if self.way == "eigh" else self.sparse])


def fit_walk(task: Task) -> Outcome:
    given = UNTUNED | task.settings
    correction, way = map(given.pop, UNTUNED)
    require_between("good_turing", correction, 0, 1)
    require_choice("way", way, ("auto", "eigh", "chebyshev"))
    # A damping means something only on its own graph.
    is_open = task.valid is not None and not given.keys() & {"normalisation", "damping"}
    choices = NORMALISATIONS if is_open else [given.get("normalisation", NORMALISATIONS[0])]
    graphs = [Walks(task, choice, way, correction) for choice in choices]

    def of(normalisation: float) -> Walks:
        return graphs[choices.index(normalisation)]

    def build(normalisation: float, **settings: Any) -> Scorer:
        return of(normalisation).scorer(**settings)

    settings, trials = choose(task._replace(settings=given), [g.search() for g in graphs], build)
    rest = {"good_turing": correction, "way": of(settings["normalisation"]).way}
    return Outcome(build(**settings), settings | rest, trials)
