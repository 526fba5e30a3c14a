from math import log2

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array
from sklearn.metrics import average_precision_score, ndcg_score

from recbase.intervals import paired_comparison
from recbase.metrics import accuracy, gini
from recbase.ranking import top_k
from recbase.search import climb


@given(st.integers(0, 10**6), st.integers(1, 12), st.sampled_from([9, 40, 10**6]))
def test_top_k_is_a_stable_sort_of_the_eligible_at_any_block_size(seed, k, budget):
    random = np.random.default_rng(seed)
    scores = random.choice([-1.0, -0.0, 0.0, 2.0], (7, 9))
    hidden, allowed = random.random((7, 9)) < 0.4, random.random(9) < 0.8
    ranking = top_k(
        scores.__getitem__, (7, 9), k, hidden=csr_array(hidden), allowed=allowed, budget=budget
    )
    for row, listed in enumerate(ranking.columns):
        eligible = np.flatnonzero(allowed & ~hidden[row])
        expected = sorted(eligible, key=lambda column: (-scores[row, column], column))[:k]
        assert listed[listed >= 0].tolist() == expected


def test_metrics_on_a_worked_example():
    held_out = csr_array(np.array([[0, 1, 0, 1, 1, 1], [1, 0, 0, 0, 0, 1]]))
    values = accuracy(np.array([[0, 1, 3], [2, -1, -1]]), held_out, [3])
    expected = {
        "recall@3": 2 / 4,
        "precision@3": 2 / 3,
        "hit@3": 1,
        "mrr@3": 1 / 2,
        "map@3": (1 / 2 + 2 / 3) / 3,
        "ndcg@3": (1 / log2(3) + 1 / log2(4)) / (1 + 1 / log2(3) + 1 / log2(4)),
    }
    assert {name: value[0] for name, value in values.items()} == pytest.approx(expected)
    assert all(value[1] == 0 for value in values.values())


def test_metrics_equal_scikit_learn_s():
    random = np.random.default_rng(0)
    scores, truth = random.random((50, 30)), random.random((50, 30)) < 0.3
    values = accuracy(np.argsort(-scores), csr_array(truth), [5, 30])
    assert values["ndcg@5"].mean() == pytest.approx(ndcg_score(truth, scores, k=5))
    assert values["map@30"].mean() == pytest.approx(
        average_precision_score(truth, scores, average="samples")
    )


def test_gini_is_half_the_relative_mean_difference():
    counts = np.array([0, 5, 1, 1, 9])
    assert gini(counts) == pytest.approx(
        np.abs(counts - counts[:, None]).mean() / 2 / counts.mean()
    )


def test_the_interval_is_a_paired_t_interval_that_repeats_do_not_narrow():
    values = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "b"])
    expected = stats.ttest_rel(values["b"], values["a"]).confidence_interval()
    for frame in (values, pd.concat([values] * 3)):
        row = paired_comparison(frame, "a").loc["b"]
        assert (row["low"], row["high"]) == pytest.approx(expected)


def test_climbing_finds_the_top_and_scores_nothing_twice():
    calls = []

    def score(point):
        calls.append((point["x"], point["y"]))
        return -((point["x"] - 4) ** 2) - (point["y"] - 1) ** 2

    best, tried = climb(score, {"x": range(7), "y": range(7)}, {"x": 1, "y": 5}, "score", False)
    assert best == {"x": 4, "y": 1}
    assert len(calls) == len(set(calls)) == len(tried) < 20
