from math import log2, sqrt

import pandas as pd
import pytest

import qgraph

DATA = qgraph.simulate(120, 80, 14)


def frame(**items):
    return pd.DataFrame(
        [(user, item) for user, own in items.items() for item in own], columns=["user", "item"]
    )


def test_a_worked_example():
    train = frame(a="x", b="xy", c="xyz", d="w")  # audiences: x 3, y 2, z 1, w 1
    result = qgraph.evaluate(train, "popular", test=frame(a="zq", stranger="x"), k=2)
    expected = {  # a's list is y, z; nobody has trained on q
        "recall@2": 1 / 2,
        "mrr@2": 1 / 2,
        "diversity@2": 1 - 1 / sqrt(2 * 1),
        "novelty@2": (log2(4 / 2) + log2(4 / 1)) / 2,
        "serendipity@2": 0,
        "coverage@2": 2 / 4,
        "gini@2": 1 / 2,
    }
    assert result.summary[list(expected)].to_dict() == pytest.approx(expected)
    assert result.per_user.index.tolist() == ["a"]


def test_breakdowns_add_up():
    result = qgraph.evaluate(DATA, "ease", k=[5, 10])
    assert result.by_activity()["recall@5"].mean() == pytest.approx(result.summary["recall@5"])
    bands = result.by_popularity()
    assert bands["found@10"] @ bands["test rows"] == pytest.approx(
        10 * result.per_user["precision@10"].sum()
    )
    assert 0 < result.summary["serendipity@10"] < result.summary["precision@10"]


@pytest.mark.parametrize("options", [{"model": "walk"}, {"model": "lightgcn", "epochs": 3}])
def test_other_test_rows_change_nothing_in_the_fit(options):
    train, valid, test = qgraph.split(DATA)
    other = test.to_frame().assign(item=lambda rows: rows["item"].to_numpy()[::-1])
    first, second = (
        qgraph.evaluate(train, test=rows, valid=valid, **options) for rows in (test, other)
    )
    pd.testing.assert_frame_equal(
        first.model.recommend(), second.model.recommend(), check_exact=True
    )
    assert first.summary["recall@10"] > second.summary["recall@10"]


def test_validation_rows_never_train_even_if_the_data_has_them():
    _, valid, _ = qgraph.split(DATA)
    assert qgraph.fit(DATA, "popular", valid=valid).train.nnz == len(DATA) - len(valid)


def test_compare_separates_a_good_model_from_a_poor_one():
    table = qgraph.compare(
        DATA, {"popular": {}, "tight": {"model": "ease", "penalty": 50}}, seed=[0, 1]
    )
    assert table.loc[("recall@10", "tight"), "low"] > 0.2
    assert table.loc[("recall@10", "popular"), "difference"] == 0


def test_tune_picks_by_validation():
    search = qgraph.tune(DATA, "ease", {"penalty": [1e-2, 50]})
    assert search.best == {"penalty": 50}
    assert search.trials["ndcg@10"].is_monotonic_decreasing
