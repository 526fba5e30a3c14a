"""Reading, checking, comparing and saving fits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uem
from recbase.archive import read_archive, write_archive
from uem.posterior.alignment import align
from uem.posterior.inference_data import import_arviz

arviz = import_arviz()


@pytest.fixture(scope="module")
def sampled(separated):
    return uem.fit(
        separated(600, "b"), "b", 3, "gibbs", "paper", concentration=0.2, draws=1000, warmup=100
    )


def with_draws(fit, draws, **changes):
    return replace(fit, result=align(replace(fit.result, log_draws=draws, **changes)))


def test_separated_groups_converge_whatever_their_labels(sampled):
    draws, layout = sampled.result.log_draws.copy(), sampled.result.layout
    draws[1] = draws[1][:, layout.relabelling([2, 0, 1])]
    draws[2, 500:] = draws[2, 500:][:, layout.relabelling([1, 0, 2])]
    diagnosis = with_draws(sampled, draws).diagnose()
    assert diagnosis.ok, diagnosis
    assert diagnosis.numbers["r_hat"].max() <= 1.01
    assert "resemble the real ones" in diagnosis.findings[-1]


@pytest.mark.slow
def test_chains_in_different_modes_are_reported(separated):
    # Two groups cannot hold three: each chain merges some pair of them, and stays there.
    posts = separated(900, "b")
    even = replace(posts).select(
        np.random.default_rng(0).random(900) < np.array([0.4, 0.67, 1])[posts.truth["group"]]
    )
    diagnosis = uem.fit(even, "b", 2, "gibbs", "paper", chains=8, draws=100, warmup=20).diagnose(
        checks=False
    )
    assert not diagnosis.ok
    assert "different modes" in diagnosis.verdict
    assert diagnosis.numbers["r_hat"].max() > 1.1


def test_divergences_and_short_chains_are_reported(sampled):
    result = sampled.result
    short = with_draws(
        sampled,
        result.log_draws[:, :20],
        trace=result.trace[:, :20],
        statistics={"diverging": np.eye(4, 20, dtype=bool)},
    )
    text = " ".join(short.diagnose(checks=False).findings)
    assert "4 of 80 draws diverged" in text
    assert "effective sample size" in text


def test_variational_fits_are_judged_by_their_starts(separated):
    posts = separated(600, "b")
    good = uem.fit(posts, "b", 3, preset="paper", restarts=3).diagnose()
    assert good.ok
    assert "r_hat" not in good.numbers
    assert (
        "not converged"
        in uem.fit(posts, "b", 3, preset="paper", steps=2).diagnose(checks=False).verdict
    )


@pytest.mark.slow
def test_predictive_checks_see_bursts_and_a_wrong_prior(posts, sampled):
    bursts = pd.concat([posts.to_frame().head(40)] * 15).assign(user=np.arange(600) % 40)
    assert "burst" in str(uem.fit(bursts, "b", 3, preset="paper").diagnose())
    prior = sampled.predictive_check(prior=True).loc["user-place information"]
    assert prior["observed"] > prior["high"]


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
def test_arviz_takes_a_fit_directly(sampled):
    import matplotlib

    matplotlib.use("agg")
    data = sampled.to_arviz(draws=200)
    assert list(data.posterior["phi"]["place"].values) == list(sampled.posts.ids["place"].ids)
    assert "pi" not in data.posterior
    assert data.posterior_predictive["place_counts"].sum("place").min() == 600
    assert arviz.summary(data, var_names="theta")["mean"].astype(float).tolist() == pytest.approx(
        [0.5, 0.3, 0.2], abs=0.05
    )
    assert arviz.plot_trace(data, var_names=["theta"]) is not None
    poorer = uem.fit(sampled.posts, "b", 2, preset="paper").to_arviz()
    assert list(arviz.compare({"two": poorer, "three": data}).index) == ["three", "two"]
    assert arviz.loo(data, pointwise=True).pareto_k.shape == (sampled.posts.visit.max() + 1,)


def test_pointwise_log_likelihoods_and_tables_on_request(fit, posts):
    by_visit, by_post = (
        fit.to_arviz(["mu", "pi"], log_likelihood=unit, draws=5) for unit in ("visit", "post")
    )
    visits, each = (data.log_likelihood["posts"].values[0] for data in (by_visit, by_post))
    np.testing.assert_allclose(visits[3], np.bincount(posts.visit, each[3]), rtol=1e-4)
    assert by_post.posterior["mu"].dims == ("chain", "draw", "place", "activity")
    np.testing.assert_allclose(by_post.posterior["mu"].sum("activity"), 1, rtol=1e-4)


def test_one_numbering_everywhere(sampled):
    groups, ids = sampled.groups(), sampled.posts.ids
    assert groups["share"].is_monotonic_decreasing
    np.testing.assert_allclose(sampled.post_groups().mean(), groups["share"], atol=0.01)
    assert (sampled.user_groups().idxmax(axis=1) == np.arange(30) // 10).all()
    for field, width in (("place", 3), ("time", 2), ("activity", 5)):
        leading = sampled.profile(field, k=2)
        assert (ids[field].rows(leading[field]) // width == leading["group"]).all()


def test_word_sources(fit):
    assert list(fit.word_sources().columns) == ["from place", "from time", "from group"]
    np.testing.assert_allclose(fit.word_sources().sum(axis=1), 1)


def test_held_out_density_sums_to_one_and_skips_what_is_unknown(fit, posts):
    ids = [posts.ids[field].ids for field in ("user", "place", "activity")]
    undated = pd.MultiIndex.from_product(ids, names=["user", "place", "words"]).to_frame(
        index=False
    )
    assert np.exp(fit.log_likelihood(undated, per_post=True)).sum() == pytest.approx(1, rel=1e-4)
    strangers = pd.DataFrame(
        {"user": "stranger", "place": [*ids[1], "Atlantis"], "words": "unheard-of"}
    )
    values = fit.log_likelihood(strangers, per_post=True)
    assert np.exp(values[:-1]).sum() == pytest.approx(1, rel=1e-4)
    with pytest.warns(UserWarning, match="1 posts at unknown places"):
        assert fit.log_likelihood(strangers) == pytest.approx(values[:-1].mean())


def test_a_loaded_fit_answers_the_same(fit, sampled, tmp_path):
    for original in (fit, sampled):
        original.save(tmp_path / "m")
        loaded = uem.load(tmp_path / "m")
        assert repr(loaded) == repr(original)
        for ask in (
            lambda f: f.recommend(user="visitor-002", interval=0.5),
            lambda f: f.posts.to_frame(),
        ):
            pd.testing.assert_frame_equal(ask(loaded), ask(original), check_exact=True)


@given(st.data())
def test_a_tampered_file_is_refused_or_still_answers(fit, tmp_path, data):
    fit.save(tmp_path / "m")
    content, arrays = read_archive(tmp_path / "m", "uem fit", lambda *parts: parts)
    name = data.draw(st.sampled_from(sorted([*arrays, *content])))
    if name in content:
        content[name] = data.draw(st.sampled_from([None, 10**12, "x", [], {}]))
    else:
        arrays[name] = data.draw(
            st.sampled_from([arrays[name][:-1], arrays[name] - 99, arrays[name][None]])
        )
    write_archive(tmp_path / "m", "uem fit", content, arrays)
    try:
        loaded = uem.load(tmp_path / "m")
    except uem.InputError as error:
        assert "damaged" in str(error)
    else:
        assert np.isfinite(loaded.recommend("place")["probability"]).all()


@pytest.mark.slow
def test_one_user_s_few_posts_fit_save_and_load(tmp_path):
    frame = pd.DataFrame(
        {"user": "me", "place": "home", "time": "2024-05-01", "words": ["a", "b c"]}
    )
    uem.fit(frame).save(tmp_path / "m")
    assert len(uem.load(tmp_path / "m").recommend("activity", history=["home"])) == 3
