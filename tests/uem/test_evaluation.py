import numpy as np
import pandas as pd
import pytest

import uem
from uem.evaluation.baselines import STARTS, Baseline, Counts
from uem.evaluation.questions import NEW_PLACE, pose
from uem.selection import held_out_score

POSTS = uem.simulate(1500, groups=3, users=300, places=20, words=25)
STATED = {"model": "st", "concentration": 0.1, "burst": 0, "restarts": 3}


def test_questions_on_a_worked_example():
    frame = pd.DataFrame(
        {"user": [*"aaab"], "place": [*"xxyy"], "time": "t", "words": ["p", "p q", "q q", ""]}
    )
    posts = uem.read_posts(frame)
    questions = pose(posts.select(np.arange(4) > 0), posts.select(np.arange(4) == 0), None)
    answers = {name: question.held_out.toarray().tolist() for name, question in questions.items()}
    assert answers == {
        NEW_PLACE: [[0, 1], [0, 1]],
        "place | user": [[1, 1], [0, 1]],
        "activity | user": [[1, 1]],
        "activity | user, place": [[1, 1], [0, 1]],
        "place | user, activity": [[1, 0], [1, 1]],
        "experience | user": [[1, 1, 0, 1]],
    }
    assert [name for name, question in questions.items() if question.query.hidden is not None] == [
        NEW_PLACE
    ]


def test_the_popular_baseline_counts_visitors():
    train, test, _ = uem.split(POSTS)
    query = pose(test, train, None)[NEW_PLACE].query._replace(hidden=None)
    listed = Baseline(Counts(train, train), **STARTS["popular"]).answer(query, 3).columns[0]
    visitors = train.to_frame().groupby("place")["user"].nunique()
    assert visitors[train.ids["place"].ids[listed]].tolist() == visitors.nlargest(3).tolist()


@pytest.mark.slow
def test_a_sweep_finds_the_true_model_better_than_one_group_and_popularity():
    result = uem.evaluate(POSTS, groups=[1, 3], seed=[0, 1, 2], **STATED)
    table = result.to_frame()
    assert result.log_likelihood.idxmax() == "ST-UEM, 3 groups"
    assert result.compare(reference="popular").loc[(NEW_PLACE, "ST-UEM, 3 groups"), "low"] > 0
    crowding = table.loc[NEW_PLACE, "crowding"]
    assert crowding["ST-UEM, 3 groups"] < crowding["popular"] <= 2 / 5
    assert (table["gain"] == 0).groupby("question").any().all()


@pytest.mark.slow
def test_a_history_beats_none_on_unseen_users():
    result = uem.evaluate(POSTS, groups=3, split="user", seed=[0, 1], baselines=False, **STATED)
    assert result.compare("ndcg").loc[(NEW_PLACE, "ST-UEM, no history"), "high"] < 0


@pytest.mark.slow
def test_the_default_chooses_on_held_out_visits_and_says_so():
    train, test, _ = uem.split(POSTS)
    fit = uem.fit(train)
    assert len(fit.posts) == len(train)
    assert "chosen on held-out visits" in repr(fit)
    # Given the user, as every recommendation is: the search does not score p(user).
    ours, paper = (
        held_out_score(each.mixture, train, test) for each in (fit, uem.fit(train, preset="paper"))
    )
    assert ours > paper


def test_stated_settings_are_kept_and_the_paper_s_preset_is_the_paper_s():
    train, valid, _ = uem.split(POSTS)
    fit = uem.fit(train, "b", 2, concentration=0.5, valid=valid)
    assert list(fit.trials.columns[:-1]) == ["burst"]
    assert (fit.settings["groups"], len(fit.posts)) == (2, len(train))
    paper = uem.fit(POSTS, preset="paper")
    assert (paper.settings["model"], paper.settings["groups"], len(paper.result.trace)) == (
        "st",
        10,
        1,
    )
    assert (paper.result.layout.rows.prior[: 10 * 300] == 1).all() and set(
        paper.settings["concentration"].values()
    ) == {1}
    assert paper.posts.weight.tolist() == pytest.approx(np.ones(len(POSTS)))


@pytest.mark.slow
def test_validation_posts_never_train_even_if_the_data_has_them():
    _, valid, _ = uem.split(POSTS)
    assert len(uem.fit(POSTS, groups=3, valid=valid, **STATED).posts) == len(POSTS) - len(valid)
