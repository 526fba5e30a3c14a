from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag, expm
from scipy.sparse import csr_array

import qgraph
from qgraph.graph.adjacency import adjacency, normalise
from qgraph.graph.mixing import Eigenspaces, sample_pairs
from qgraph.graph.walk import WalkSettings, plan, walk_operator

FIGURE_1 = np.array([[1, 0, 0, 1], [1, 1, 0, 1], [1, 0, 0, 1]])
RANDOM = (np.random.default_rng(0).random((30, 17)) < 0.25).astype(int)
GRAPHS = {
    "an isolated item": FIGURE_1,
    "repeated eigenvalues": block_diag(FIGURE_1, FIGURE_1, [[1]], [[0]]),
    "more users": RANDOM,
    "more items": RANDOM.T,
}
each_graph = pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)


def dense_adjacency(graph):
    scale = np.sqrt(np.outer(graph.sum(axis=1), graph.sum(axis=0)))
    normalised = graph / np.maximum(scale, 1)
    return np.block([[0 * graph @ graph.T, normalised], [normalised.T, 0 * graph.T @ graph]])


def by_expm(graph, time=1.0):
    return np.abs(expm(1j * time * dense_adjacency(graph))) ** 2


def operator(graph, **options):
    return walk_operator(csr_array(graph), WalkSettings(**{"thin": "none"} | options)).matrix


@each_graph
@pytest.mark.parametrize("way", ["eigh", "chebyshev"])
@pytest.mark.parametrize("time", [0.0, 1.0, 7.5])
def test_the_walk_is_the_squared_exponential(graph, way, time):
    np.testing.assert_allclose(operator(graph, way=way, time=time), by_expm(graph, time), atol=5e-6)


@each_graph
def test_the_walk_is_the_paper_s_sum_over_eigenpairs(graph):
    values, vectors = np.linalg.eigh(dense_adjacency(graph))
    total = (vectors**2) @ (vectors**2).T
    for r, s in combinations(range(len(values)), 2):
        product = vectors[:, r] * vectors[:, s]
        total += 2 * np.cos(values[r] - values[s]) * np.outer(product, product)
    np.testing.assert_allclose(operator(graph), total, atol=5e-6)
    np.testing.assert_allclose(operator(graph, operator="sampled"), total, atol=5e-6)


@each_graph
def test_q0_is_the_sum_of_squared_projectors(graph):
    values, vectors = np.linalg.eigh(dense_adjacency(graph))
    spaces = [vectors[:, np.abs(values - value) < 1e-7] for value in np.unique(values.round(7))]
    expected = sum((basis @ basis.T) ** 2 for basis in spaces)
    np.testing.assert_allclose(operator(graph, operator="q0"), expected, atol=5e-6)


def test_figure_1_and_two_nodes():
    assert operator(FIGURE_1)[0] == pytest.approx(
        [0.7145, 0.0151, 0.0239, 0.1229, 0.0006, 0, 0.1229], abs=6e-5
    )
    pair = qgraph.walk_matrix(pd.DataFrame({"user": ["a"], "item": ["x"]}), time=0.7)
    assert pair[0, 1] == pytest.approx(np.sin(0.7) ** 2, abs=1e-6)


def test_walk_matrix_goes_by_first_appearance():
    frame = pd.DataFrame({"user": ["z", "a", "z"], "item": [9, 9, 1]})
    np.testing.assert_allclose(
        qgraph.walk_matrix(frame), by_expm(np.array([[1, 1], [1, 0]])), atol=1e-6
    )


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from(["exact", "q0", "sampled", "classical"]))
def test_unthinned_operators_do_not_depend_on_the_order_of_rows(seed, kind):
    graph, random = GRAPHS["repeated eigenvalues"], np.random.default_rng(seed)
    users, items = (random.permutation(size) for size in graph.shape)
    nodes = np.concatenate([users, len(users) + items])
    shuffled = operator(graph[users][:, items], operator=kind, pairs=8)
    np.testing.assert_allclose(
        shuffled, operator(graph, operator=kind, pairs=8)[nodes][:, nodes], atol=1e-5
    )


def test_pairs_are_drawn_by_their_squared_cosine():
    values = np.array([0.0, 0.1, 1.2])
    drawn = pd.Series([tuple(sample_pairs(values, 1.0, 1, seed)[:, 0]) for seed in range(1500)])
    weights = np.cos([0.1, 1.2, 1.1]) ** 2
    assert drawn.value_counts(normalize=True).sort_index().tolist() == pytest.approx(
        weights / weights.sum(), abs=0.03
    )
    assert len(Eigenspaces.of(normalise(csr_array(GRAPHS["repeated eigenvalues"]))).values) == 5


def test_diffusion_leaves_the_same_share_on_the_diagonal():
    classical, shifted = (
        operator(RANDOM, operator="classical"),
        dense_adjacency(RANDOM) - np.eye(47),
    )
    assert classical.trace() == pytest.approx(by_expm(RANDOM).trace(), rel=1e-5)
    time = -np.log(np.linalg.eigvalsh(classical)[0]) / 2
    np.testing.assert_allclose(classical, expm(time * shifted), atol=1e-5)


@pytest.mark.parametrize("way", ["eigh", "chebyshev"])
def test_thinning_keeps_the_largest_and_reports_the_rest(way):
    whole, degrees = (
        by_expm(RANDOM) * (1 - np.eye(47)),
        np.diff(adjacency(csr_array(RANDOM)).indptr),
    )
    for thin in ("rows", "overall"):
        walk = walk_operator(csr_array(RANDOM), WalkSettings(thin=thin, diagonal="zero", way=way))
        if thin == "rows":
            kept = sum(
                np.sort(row)[::-1][:count].sum() for row, count in zip(whole, degrees, strict=True)
            )
        else:
            kept = np.sort(whole, axis=None)[-degrees.sum() :].sum()
        assert (walk.matrix.nnz, walk.way) == (degrees.sum(), way)
        assert walk.matrix.sum() == pytest.approx(kept, rel=1e-4)
        assert walk.mass_dropped == pytest.approx(1 - kept / whole.sum(), abs=1e-4)


def test_renormalising_ignores_isolated_nodes():
    whole = by_expm(FIGURE_1) * (1 - np.eye(7))
    scale = np.array([1 / np.sqrt(total) if total else 0 for total in whole.sum(axis=1)])
    np.testing.assert_allclose(
        operator(FIGURE_1, diagonal="renormalise"), whole * np.outer(scale, scale), atol=1e-5
    )


def test_memory_is_estimated_before_anything_is_allocated():
    assert plan((6_000, 3_000), WalkSettings(thin="none")) == ("eigh", "none")
    assert plan((30_000, 41_000), WalkSettings(thin="none")) == ("chebyshev", "rows")
    with pytest.raises(qgraph.InputError, match="GB"):
        plan((30_000, 41_000), WalkSettings(operator="q0"))
    with pytest.raises(qgraph.InputError, match="thin='rows'"):
        qgraph.walk_matrix(qgraph.simulate(), memory_gb=1e-4)
