"""One contract for every recommender, on data with planted tastes."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import qgraph
from qgraph import InputError
from qgraph.graph.degrees import good_turing
from qgraph.models import scorers
from qgraph.models.registry import MODELS
from recbase.ranking import top_k

DATA = qgraph.simulate(120, 80, 14)
TRAIN, VALID, TEST = qgraph.split(DATA)
READER = "reader-001"


@pytest.fixture(scope="module", params=[*MODELS, "walk by chebyshev"])
def refit(request):
    name, _, way = request.param.partition(" by ")
    options = {"way": way, "lowpass": 0.2, "rank": 8, "classical": 0.5} if way else {}
    options |= {"epochs": 12, "width": 16} if "epochs" in MODELS[name].settings else {}
    return partial(qgraph.fit, TRAIN, name, valid=VALID, **options)


@pytest.fixture(scope="module")
def model(refit):
    return refit()


def pairs(frame):
    return set(zip(frame["user"], frame["item"], strict=True))


def test_it_finds_the_planted_tastes(model):
    recall = qgraph.evaluate(TEST, model).summary["recall@10"]
    assert recall > (0.1 if model.name == "popular" else 0.45)


def test_lists_are_ordered_and_hold_every_unseen_item_and_no_filler(model):
    listed, seen = model.recommend(k=1000), pairs(TRAIN.to_frame()) | pairs(VALID.to_frame())
    assert list(listed.columns) == ["user", "rank", "item", "score"]
    assert len(pairs(listed) | seen) == len(listed) + len(seen) == np.prod(DATA.shape)
    assert (listed.groupby("user")["score"].diff().dropna() <= 0).all()
    assert (listed["rank"] == listed.groupby("user").cumcount() + 1).all()
    assert len(model.recommend(READER, 1000, exclude_seen=False)) == DATA.shape[1]


def test_a_batch_equals_its_parts(model, monkeypatch):
    whole = model.recommend()
    monkeypatch.setattr(scorers, "top_k", partial(top_k, budget=1))
    pd.testing.assert_frame_equal(model.recommend(), whole, atol=1e-5)


def test_the_same_seed_gives_the_same_model(model, refit):
    pd.testing.assert_frame_equal(refit().recommend(), model.recommend(), check_exact=True)


def test_a_loaded_model_recommends_the_same(model, tmp_path):
    model.save(tmp_path / "m")
    loaded = qgraph.load(tmp_path / "m")
    pd.testing.assert_frame_equal(loaded.recommend(), model.recommend(), check_exact=True)
    assert repr(loaded) == repr(model)
    pd.testing.assert_frame_equal(loaded.trials, model.trials, check_column_type=False)


def test_new_users_similar_items_and_limits(model):
    history = ["travel-01", "travel-02", "travel-03"]
    for listed in (model.recommend(history=history, k=3), model.similar("travel-01", k=3)):
        assert "travel-01" not in set(listed["item"])
        assert model.name == "popular" or listed["item"].str.startswith("travel").all()
    limited = model.recommend(READER, candidates=history, exclude="travel-02", exclude_seen=False)
    assert sorted(limited["item"]) == ["travel-01", "travel-03"]
    assert model.recommend(history={"a": history, "b": ["sport-01"]}, k=1)["user"].tolist() == [
        "a",
        "b",
    ]
    assert model.recommend([]).empty


def test_unknown_ids_are_clear_errors(model):
    with pytest.raises(InputError, match="Unknown user: 'nobody'"):
        model.recommend([READER, "nobody"])
    with pytest.raises(InputError, match="Unknown item"):
        model.recommend(history=["nothing"])


def test_scores_are_explained_by_vectors_or_by_the_history(model):
    best = model.recommend(READER).iloc[0]
    if model.name in ("walk", "ease"):
        parts = model.explain(best["item"], user=READER)
        assert parts["contribution"].sum() == pytest.approx(best["score"], rel=1e-4)
        assert pairs(parts.assign(user=READER)) == pairs(TRAIN.to_frame().query("user == @READER"))
    elif model.name == "popular":
        assert best["score"] == (TRAIN.to_frame()["item"] == best["item"]).sum()
    else:
        users, items = model.vectors()
        assert users.loc[READER] @ items.loc[best["item"]] == pytest.approx(best["score"], rel=1e-4)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("way", "lowpass"), [("eigh", 0), ("eigh", 0.5), ("chebyshev", 0.5)])
def test_the_damped_walk_is_its_formula(way, lowpass, transposed):
    data = qgraph.read_interactions(DATA.matrix.T if transposed else DATA.matrix)
    matrix = data.matrix.toarray()
    degree = matrix.sum(axis=0)
    _, s, v = np.linalg.svd(matrix / np.outer(matrix.sum(axis=1), degree) ** 0.25, False)
    s /= s[0]
    gains = (s**2 * 1.2 / (s**2 + 0.2)) ** 2
    lengths = np.linalg.norm(v[:8], axis=0)
    evening = (lengths / degree**0.3) @ degree / degree.sum() / lengths
    expected = matrix / degree**0.3 @ v.T * gains @ v + lowpass * matrix * evening @ v[:8].T @ v[:8]
    to_users, to_items = matrix.T / degree[:, None], matrix / matrix.sum(axis=1, keepdims=True)
    expected = expected * degree**0.3 + 3 * lowpass * matrix @ to_users @ to_items
    expected *= good_turing(degree.astype(int)) ** 0.5
    extras = {"lowpass": lowpass, "rank": 8, "classical": 3 * lowpass}
    model = qgraph.fit(data, damping=0.2, power=2, popularity=0.3, way=way, **extras)
    listed = model.recommend(k=999, exclude_seen=False)
    found = expected[data.users.rows(listed["user"]), data.items.rows(listed["item"])]
    np.testing.assert_allclose(listed["score"], found, atol=1e-2 if way == "chebyshev" else 1e-4)


@pytest.mark.parametrize("least", [1, 10])
def test_good_turing_foretells_the_rows_that_are_held_out(least):
    random = np.random.default_rng(0)
    whole = least - 1 + random.zipf(2.5, 200_000)
    kept = random.binomial(whole, 0.8)
    whole, kept = whole[kept > 0], kept[kept > 0]
    foretold = good_turing(kept) * kept / 4
    for degree in (1, 2, 3) if least == 1 else (6, 8, 10):
        those = kept == degree
        assert foretold[those].mean() == pytest.approx((whole - kept)[those].mean(), rel=0.1)


def test_ease_is_a_ridge_regression_on_the_other_items():
    matrix, model = DATA.matrix.toarray(), qgraph.fit(DATA, "ease", penalty=7.0)
    others = matrix[:, 1:]
    weights = np.linalg.solve(
        others.T @ others + 7 * np.eye(others.shape[1]), others.T @ matrix[:, 0]
    )
    listed = model.recommend(candidates=DATA.items.ids[0], exclude_seen=False)
    np.testing.assert_allclose(listed["score"], others @ weights, atol=1e-5)


def test_the_default_uses_every_row_and_serves_a_history_as_it_does_its_user():
    frame = DATA.to_frame()
    model = qgraph.fit(frame)
    assert (model.name, model.train.nnz) == ("walk", len(DATA))
    assert model.trials["ndcg@20"].nunique() > 3
    new = model.recommend(history={READER: frame.query("user == @READER")["item"]})
    pd.testing.assert_frame_equal(new, model.recommend(READER))


def test_ids_come_back_as_they_were_given(tmp_path):
    frame = pd.DataFrame({"user": [7, 7, 8], "item": ["007", "7", "NA"]})
    qgraph.fit(frame, "popular").save(tmp_path / "m")
    listed = qgraph.load(tmp_path / "m").recommend(["8"])
    assert listed[["user", "item"]].to_numpy().tolist() == [[8, "007"], [8, "7"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "svd"}, "model must be one of"),
        ({"model": "bpr", "layers": 2}, "no setting 'layers'"),
        ({"model": "qgcn1", "operator": "q9"}, "operator must be"),
        ({"model": "bpr", "optimizer": "adman"}, "optax"),
        ({"damping": -1}, "damping must be"),
        ({"valid": DATA}, "leave it some rows"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(InputError, match=message):
        qgraph.fit(DATA, **options)


def test_items_go_by_title_but_an_id_comes_first():
    frame = pd.DataFrame({"user": [*"aabbc"], "item": [1, 2, 2, 3, 4]})
    titles = pd.DataFrame({"item": [1, 2, 3, 4], "title": ["Sea, The (1999)", "1", "Twin", "Twin"]})
    model = qgraph.fit(qgraph.read_interactions(frame, titles=titles), "ease", penalty=1)
    for name in ("sea, the (1999)", "1"):
        pd.testing.assert_frame_equal(model.recommend(history=[name]), model.recommend(history=[1]))
    for text, options in (("The Sea", "'1: Sea, The"), ("Twin", "'3: Twin', '4: Twin'")):
        with pytest.raises(InputError, match=options):
            model.similar(text)
