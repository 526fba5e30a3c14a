import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp

import qgraph
from qgraph.graph.adjacency import adjacency, neighbourly_order
from qgraph.models import training
from qgraph.models.checkpoint import Checkpoint
from qgraph.models.networks import LayerMean, Ngcf, Parameters, Propagation
from qgraph.models.sampling import Edges, draw_batch
from qgraph.models.training import Rates, objective
from recbase.sparse import Sparse

GRAPH = (np.random.default_rng(0).random((12, 9)) < 0.4).astype(np.float32)
GRAPH[0] = 1  # this user has every item
A = adjacency(csr_array(GRAPH))
KEY = jax.random.key(0)
PENALTIES = np.array([0.3, 0.05])
RATES = Rates(0.1, 0.5, PENALTIES, np.ones(2), 0.0)
DATA = qgraph.simulate(60, 40, 12)


def batch(step=0, steps=1, key=KEY):
    return draw_batch(key, Edges.of(csr_array(GRAPH)), 9, step, steps, 256)


def triples(batch):
    return np.asarray(batch.nodes)[:, np.asarray(batch.weight) > 0]


def test_an_epoch_covers_every_row_once_with_unseen_negatives():
    user, seen, unseen = np.hstack([triples(batch(step, 4)) for step in range(4)])
    assert sorted(zip(user, seen - 12, strict=True)) == list(map(tuple, np.argwhere(GRAPH)))[9:]
    assert not GRAPH[user, unseen - 12].any()


def test_negatives_are_uniform_over_the_unseen():
    nodes = jax.vmap(lambda key: batch(key=key).nodes[:, 9])(jax.random.split(KEY, 4000))
    unseen = 1 - GRAPH[1]
    assert np.bincount(nodes[:, 2] - 12, minlength=9) / 4000 == pytest.approx(
        unseen / unseen.sum(), abs=0.025
    )


@pytest.mark.parametrize("form", [lambda m: Sparse.of(csr_array(m)), lambda m: LayerMean.of(m, 2)])
def test_model_2_s_loss_and_gradient_equal_a_dense_hand_calculation(form):
    random = np.random.default_rng(1)
    quantum = random.random((21, 21)) * (random.random((21, 21)) < 0.3) / 3  # not symmetric
    tables = random.normal(size=(2, 21, 4))
    means = [(np.eye(21) + m + m @ m) / 3 for m in (A.toarray(), quantum)]
    final = means[0] @ tables[0] + means[1] @ tables[1]
    loss, by_final, by_table = 0.0, np.zeros_like(final), np.zeros_like(tables)
    for u, i, j in triples(batch()).T:
        margin = final[u] @ (final[j] - final[i])
        loss += (
            np.log1p(np.exp(margin)) + PENALTIES @ (tables[:, [u, i, j]] ** 2).sum(axis=(1, 2)) / 2
        )
        by_final[[u, i, j]] += expit(margin) * np.stack([final[j] - final[i], -final[u], final[u]])
        by_table[:, [u, i, j]] += PENALTIES[:, None, None] * tables[:, [u, i, j]]
    count = triples(batch()).shape[1]

    network = Propagation((Sparse.of(A, symmetric=True), form(quantum)), 2)
    parameters = Parameters(tuple(jnp.asarray(tables)))
    value, gradient = jax.value_and_grad(objective)(parameters, network, batch(), "bpr", RATES, KEY)
    assert value == pytest.approx(loss / count, rel=1e-5)
    for found, mean, own in zip(gradient.tables, means, by_table, strict=True):
        np.testing.assert_allclose(found, (mean.T @ by_final + own) / count, atol=1e-6)


def test_the_softmax_loss_by_hand():
    table = np.random.default_rng(1).normal(size=(21, 4))
    unit = table / np.linalg.norm(table, axis=1, keepdims=True)
    scores, negatives = unit @ unit.T / 0.5, np.asarray(batch().nodes[2])
    losses = [
        logsumexp(scores[u, [i, *negatives]]) - scores[u, i] for u, i, _ in triples(batch()).T
    ]
    rates = RATES._replace(penalties=np.zeros(1))
    value = objective(
        Parameters((jnp.asarray(table),)), Propagation((None,), 0), batch(), "softmax", rates, KEY
    )
    assert value == pytest.approx(np.mean(losses), rel=1e-5)


def test_ngcf_by_hand():
    network = Ngcf(Sparse.of(A, symmetric=True), layers=2, dropout=0.1)
    parameters = network.initial(KEY, 21, 4)
    layers = [np.asarray(parameters.tables[0])]
    for w1, w2, bias in parameters.layers:
        own = layers[-1]
        mixed = (own + A @ own) @ w1 + (A @ own * own) @ w2 + bias
        active = np.where(mixed > 0, mixed, 0.2 * mixed)
        layers.append(active / np.linalg.norm(active, axis=1, keepdims=True))
    np.testing.assert_allclose(network(parameters), np.hstack(layers), atol=1e-4)
    assert not np.allclose(network(parameters, KEY), network(parameters))


def test_huge_margins_stay_finite_and_a_diverging_fit_stops_with_advice():
    parameters = Parameters((1e3 * jax.random.normal(KEY, (21, 4)),))
    rates = RATES._replace(penalties=np.zeros(1))
    assert np.isfinite(objective(parameters, Propagation((None,), 0), batch(), "bpr", rates, KEY))
    with pytest.raises(qgraph.InputError, match="Lower learning_rate"):
        qgraph.fit(DATA, "bpr", learning_rate=1e30, patience=None)


def test_a_user_with_every_item_does_not_stop_training():
    model = qgraph.fit(csr_array(GRAPH), "bpr", epochs=2, patience=None)
    assert np.isfinite(model.trials["loss"]).all()
    assert model.recommend(0).empty


def test_a_reordered_graph_learns_as_well(monkeypatch):
    data = qgraph.simulate(120, 80, 14)
    monkeypatch.setattr("qgraph.graph.adjacency.CACHED_NODES", 0)
    assert (neighbourly_order(data.matrix) != np.arange(sum(data.shape))).mean() > 0.9
    assert qgraph.evaluate(data, "qgcn2", epochs=3, width=16).summary["recall@10"] > 0.45


def test_other_rates_and_seeds_do_not_recompile():
    qgraph.fit(DATA, "bpr", epochs=2, patience=None)
    compiled = training._epoch._cache_size()
    qgraph.fit(DATA, "bpr", 1, epochs=3, patience=None, learning_rate=0.3, penalty=0.2)
    assert training._epoch._cache_size() == compiled


@pytest.mark.slow
def test_any_optimiser_and_the_softmax_loss_learn(tmp_path):
    optimizer = optax.chain(optax.clip(1.0), optax.lion(0.01))
    result = qgraph.evaluate(DATA, "lightgcn", optimizer=optimizer, loss="softmax", epochs=8)
    assert result.summary["recall@10"] > 1.3 * qgraph.evaluate(DATA, "popular").summary["recall@10"]
    result.model.save(tmp_path / "m")
    assert qgraph.load(tmp_path / "m").settings["optimizer"] == "given"


def test_an_interrupted_fit_resumes_to_the_same_result(tmp_path, monkeypatch):
    options = {"epochs": 6, "checkpoint": tmp_path / "c"}
    whole, save, epochs_seen = qgraph.fit(DATA, "bpr", epochs=6), Checkpoint.save, []

    def save_and_stop(self, run, force=False):
        save(self, run, force=True)
        epochs_seen.append(len(run.log))
        if epochs_seen == [0, 1, 2, 3]:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        qgraph.fit(DATA, "bpr", **options)
    resumed = qgraph.fit(DATA, "bpr", **options)
    assert epochs_seen[4:6] == [3, 4]
    pd.testing.assert_frame_equal(resumed.recommend(), whole.recommend(), check_exact=True)
    pd.testing.assert_frame_equal(resumed.trials, whole.trials)
    with pytest.raises(qgraph.InputError, match="other data or settings"):
        qgraph.fit(DATA, "bpr", penalty=0.5, **options)
