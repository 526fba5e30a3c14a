from dataclasses import replace
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pandas as pd
import pytest
from scipy.special import digamma, gammaln, softmax

import uem
from uem import InputError
from uem.inference import cavi, cvb, gibbs, svi
from uem.inference.problem import Effort, Problem
from uem.model import dirichlet
from uem.model.blocks import Blocks
from uem.model.programs import program_for
from uem.model.running import generated_rows, run_forward, shape_of
from uem.model.tables import to_tables
from uem.posterior.mixture import Mixture


def distance(fit, other):
    """Total variation between the two fits' whole one-word joints."""
    joints = [
        f.recommend(["user", "experience"], k=10**6).set_index(
            ["user", "place", "time", "activity"]
        )
        for f in (fit, other)
    ]
    return (joints[0]["probability"] - joints[1]["probability"]).abs().sum() / 2


@pytest.mark.parametrize("method", ["cvb", "cavi", pytest.param("svi", marks=pytest.mark.slow)])
def test_fitting_recovers_the_simulated_tables(separated, method):
    posts = separated(12_000, "st", words_each=(2, 5), undated=0.1)
    fit = uem.fit(posts, "st", 3, method, concentration=0.3, burst=0, restarts=3)
    found = to_tables(fit.result.layout, fit.result.mean(fit.result.best))
    for name, table in found.items():  # the true groups are in order of size, as a fit's are
        assert np.abs(table - posts.truth[name]).sum(axis=-1).mean() / 2 < 0.06, name
    assert (fit.post_groups().idxmax(axis=1) == posts.truth["group"]).mean() > 0.98


def test_a_collapsed_sweep_leaves_each_stay_out_of_its_own_user_and_place(posts):
    problem = Problem.of(posts, "b", 3, 0.3, burst=0.5)
    posts, shapes = problem.posts, problem.layout.shapes
    stay = pd.MultiIndex.from_arrays([posts.place, posts.user, posts.time]).factorize(True)[0]
    own = np.random.default_rng(0).random((*problem.blocks.stack.user.shape, 3), "f4")
    counts = 1 + 5 * np.random.default_rng(1).random(problem.layout.size, "f4")
    state = cvb.State(counts, own)
    swept, _ = cvb.sweep(state, problem.blocks, problem.rows, shapes, cvb._powers(problem, 0.4))

    n = shapes.split(counts + 0.3)
    logs = {name: digamma(table) - digamma(table.sum(axis=0)) for name, table in n.items()}
    terms = logs["theta"] + logs["tau"][posts.time] * (posts.time >= 0)[:, None]
    for name, row in (("pi", posts.user), ("phi", posts.place)):
        terms += np.log(n[name][row] - own[0, stay]) - digamma(n[name].sum(axis=0))
    np.add.at(terms, posts.token_post, 0.4 * logs["sigma"][posts.activity])
    shares = softmax(terms, axis=1) * posts.weight[:, None]
    by_stay, by_word = (
        pd.DataFrame(values).groupby(key).sum()
        for values, key in ((shares, stay), (shares[posts.token_post], posts.activity))
    )
    np.testing.assert_allclose(swept.own[0, : len(by_stay)], by_stay, atol=1e-4)
    np.testing.assert_allclose(
        shapes.split(swept.counts)["sigma"][by_word.index.to_numpy()], by_word, atol=1e-3
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "effort"),
    [("cvb", {"steps": 8}), ("cavi", {"steps": 8}), ("gibbs", {"draws": 4, "warmup": 2})],
)
def test_fits_work_when_the_user_has_turned_on_float64(posts, method, effort):
    with jax.enable_x64():
        fit = uem.fit(posts, "st", 3, method, "paper", **effort)
        assert np.isfinite(fit.log_likelihood(posts))
        assert len(fit.recommend("place", history=["Old Temple"], interval=0.5, k=2)) == 2


def test_the_elbo_never_falls(posts):
    fit = uem.fit(posts, "st", 3, concentration=0.3, burst=0.5, restarts=1, tolerance=0, steps=60)
    assert np.nanmin(np.diff(fit.result.trace)) > -2e-5
    assert fit.result.trace[0, 5] > fit.result.trace[0, 0]


def test_the_same_seed_gives_the_same_fit_without_recompiling(posts, fit):
    compiled = cavi.sweeps._cache_size()
    same, other = (
        uem.fit(posts, "st", 3, seed=s, concentration=0.3, burst=0, restarts=3) for s in (0, 1)
    )
    np.testing.assert_array_equal(same.result.counts, fit.result.counts)
    assert not np.array_equal(other.result.counts, fit.result.counts)
    assert cavi.sweeps._cache_size() == compiled > 0


def test_a_weight_of_two_is_the_post_twice(posts):
    doubled = replace(posts, weight=np.where(np.arange(len(posts)) < 100, 2, 1).astype("f4"))
    repeated = posts.joined(posts.select(np.arange(len(posts)) < 100))
    fits = [uem.fit(each, "st", 3, preset="paper") for each in (doubled, repeated)]
    np.testing.assert_allclose(fits[0].result.counts, fits[1].result.counts, atol=0.05)
    assert fits[0].log_likelihood(doubled) == fits[0].log_likelihood(posts)


def test_svi_draws_posts_by_weight(posts):
    problem = Problem.of(posts, "b", 2, 1.0, burst=1.0)
    drawn = svi.minibatches(problem, Effort(1, 1, 0), np.random.default_rng(0))
    shares = np.bincount(drawn.ravel(), minlength=len(posts)) / drawn.size
    assert np.abs(shares - problem.posts.weight / problem.total_weight).sum() < 0.1


@pytest.mark.slow
def test_svi_on_the_program_ends_at_a_fixed_point_of_the_sweep(posts):
    wordy = posts.select(posts.lengths > 0)
    counts = uem.fit(wordy, "st", 1, "svi", "paper", tolerance=1e-7, steps=3000).result.counts[0]
    problem = Problem.of(wordy, "st", 1, 1.0, 0)
    swept, _ = cavi.sweep(counts, problem.blocks, problem.rows, problem.layout.shapes, 0.0)
    np.testing.assert_allclose(swept[1:], counts[1:], atol=0.1)  # a lone group's theta is moot


@pytest.mark.parametrize(
    ("method", "options"), [("cavi", {}), ("svi", {}), ("gibbs", {"draws": 20, "warmup": 5})]
)
@pytest.mark.slow
def test_tiny_concentrations_and_empty_groups_are_fine(posts, method, options):
    few = posts.select(np.arange(len(posts)) < 30)
    fit = uem.fit(few, "st", 40, method, "paper", concentration=1e-3, **options)
    assert np.isfinite(fit.log_likelihood(posts))
    assert np.isfinite(fit.recommend(user="visitor-001", interval=0.9)[["probability", "low"]]).all(
        axis=None
    )
    assert fit.groups()["share"].min() < 1e-3
    assert np.isfinite(fit.diagnose().checks).all(axis=None)


def test_posts_with_neither_times_nor_words(posts):
    fit = uem.fit(posts.to_frame()[["user", "place"]], preset="paper", groups=2)
    assert list(fit.recommend("experience", k=1).columns) == ["rank", "place", "probability"]
    assert list(fit.word_sources().columns) == ["from place", "from group"]
    with pytest.raises(InputError, match="No post had any activity"):
        fit.recommend("activity")


@pytest.mark.slow
def test_gibbs_matches_an_exactly_enumerated_posterior():
    frame = pd.DataFrame(
        {
            "user": [*"aabb"],
            "place": [*"xxxy"],
            "time": ["s", "t", None, "t"],
            "words": [["p", "p"], ["q"], ["p", "r"], []],
        }
    )
    fit = uem.fit(frame, "s", 2, "gibbs", "paper", concentration=0.5, chains=2, draws=6000)
    posts, shapes = (
        fit.posts,
        {
            "theta": (1, 2),
            "pi": (2, 2),
            "phi": (2, 2),
            "tau": (2, 2),
            "sigma": (2, 3),
            "mu": (2, 3),
            "eta": (2, 2),
        },
    )
    evidence, joints = [], []
    for assignment in product(product(range(2), range(2)), repeat=4):
        n = {name: np.full(shape, 0.5) for name, shape in shapes.items()}
        for d, (g, switch) in enumerate(assignment):
            place = posts.place[d]
            for name, at in (
                ("theta", (0, g)),
                ("pi", (g, posts.user[d])),
                ("phi", (g, place)),
                ("eta", (place, switch)),
            ):
                n[name][at] += 1
            n["tau"][g, posts.time[d]] += posts.time[d] >= 0
            np.add.at(
                n["sigma"][g] if switch else n["mu"][place],
                posts.activity[posts.token_post == d],
                1,
            )
        evidence.append(sum(gammaln(a).sum() - gammaln(a.sum(axis=1)).sum() for a in n.values()))
        m = {name: a / a.sum(axis=1, keepdims=True) for name, a in n.items()}
        words = m["eta"][:, :1] * m["mu"] + m["eta"][:, 1:] * m["sigma"][:, None]
        joints.append(
            np.einsum("g,gu,gl,gt,glw->ultw", m["theta"][0], m["pi"], m["phi"], m["tau"], words)
        )
    exact = np.tensordot(softmax(evidence), joints, 1)
    every_draw = Mixture.of(fit.result.layout, fit.result.components(10**6))
    sampled = every_draw.joint({"activity": np.arange(3)}, 3, ["user", "place", "time"])
    np.testing.assert_allclose(np.moveaxis(sampled, 0, -1), exact, rtol=0.05)


@pytest.mark.slow
def test_gibbs_passes_geweke_s_test():
    """Alternating a sweep with new posts from the program must leave the prior unchanged."""
    posts = uem.simulate(
        6, groups=2, users=2, places=2, slots=2, words=3, words_each=(1, 2), undated=0.4
    )
    problem, shape = (
        Problem.of(posts, "st", 2, 0.8, 0, dense=True),
        shape_of(posts.lengths, posts.time >= 0),
    )
    layout, program, rounds = problem.layout, program_for(problem.spec), 30_000
    draw = jax.jit(dirichlet.log_draw, static_argnums=3)
    count = jax.jit(gibbs.count_uses, static_argnums=2)
    keys = np.asarray(jax.random.split(jax.random.PRNGKey(0), (rounds, 3)))
    counts, cells, uses = jnp.zeros(layout.size), [], []
    for table_key, post_key, count_key in keys:
        logs = draw(table_key, counts, problem.rows, layout.shapes.rows)
        cells.append(np.exp(np.asarray(logs)))
        sites = run_forward(program, problem.spec, shape, to_tables(layout, cells[-1]), post_key)
        blocks = Blocks.of(replace(posts, **generated_rows(sites, shape)), layout)
        uses.append(counts := count(logs, blocks, layout.shapes, count_key)[1])
    prior, total = layout.rows.prior, np.bincount(*layout.rows)[layout.rows.of_cell]
    moments = prior / total, prior * (prior + 1) / (total * (total + 1))
    for power, expected in enumerate(moments, 1):
        means = (np.array(cells) ** power).reshape(60, -1, layout.size).mean(axis=1)
        assert np.abs((means.mean(axis=0) - expected) / (means.std(axis=0) / 60**0.5)).max() < 4
    assert (np.array(uses) % 1 == 0).all()


@pytest.mark.slow
def test_the_four_methods_agree(separated):
    train, test, _ = uem.split(separated(600, "st", undated=0.1, words_each=(0, 3)), "photo")
    efforts = {
        "gibbs": {},
        "nuts": {"chains": 2, "draws": 150, "warmup": 150},
        "cavi": {"restarts": 3},
        "svi": {},
    }
    exact, *others = (
        uem.fit(train, "st", 3, m, "paper", **effort) for m, effort in efforts.items()
    )
    # Two Gibbs runs are themselves 0.02 apart, since a query averages only 200 draws.
    for fit, tolerance in zip(others, (0.04, 0.06, 0.06), strict=True):
        assert distance(fit, exact) < tolerance
        assert fit.log_likelihood(test) == pytest.approx(exact.log_likelihood(test), rel=0.01)
    assert {"diverging", "energy"} <= set(others[0].to_arviz().sample_stats.data_vars)


@pytest.mark.slow
def test_weighted_nuts_samples_the_power_posterior(separated):
    posts = separated(60, "b")
    posts = replace(posts, weight=np.linspace(0.2, 4, 60, dtype="f4"))
    sampled = uem.fit(posts, "b", 1, "nuts", "paper", chains=1, draws=400, warmup=150)
    assert distance(sampled, uem.fit(posts, "b", 1, preset="paper")) < 0.03  # exact for one group


@pytest.mark.slow
def test_a_changed_program_runs_by_nuts_and_a_changed_likelihood_is_flagged(separated):
    def with_late_share(spec, batch):
        late = numpyro.sample("late", numpyro.distributions.Beta(1, 1))
        uem.b_uem(spec, batch)
        with numpyro.plate("posts", len(batch.time), dim=-1):
            numpyro.sample("is_late", numpyro.distributions.Bernoulli(late), obs=batch.time > 3)

    posts = separated(150, "b")
    with pytest.warns(UserWarning, match="ignore the difference"):
        fit = uem.fit(posts, "b", 2, "nuts", program=with_late_share, chains=1, draws=60, warmup=60)
    assert fit.to_arviz().posterior["late"].mean() == pytest.approx(
        (posts.time > 3).mean(), abs=0.03
    )


@pytest.mark.slow
def test_a_program_must_have_the_tables_that_queries_read(posts):
    def program(spec, batch):
        numpyro.sample("theta", numpyro.distributions.Dirichlet(jnp.ones(spec.groups)))

    with pytest.raises(InputError, match="needs a sample or deterministic site"):
        uem.fit(posts, "b", 2, "svi", program=program, steps=50)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "x"}, "model must be"),
        ({"groups": 0}, "groups must be"),
        ({"concentration": {"alpha": 1}}, "key of concentration"),
        ({"method": "gibbs", "burst": 0.5}, "not exact for weighted"),
        ({"method": "nuts", "draws": 10**6}, "method='gibbs' samples the same"),
        ({"chains": 2}, "cannot be used with"),
        ({"program": uem.b_uem}, "needs method='svi'"),
    ],
)
def test_bad_options(posts, options, message):
    with pytest.raises(InputError, match=message):
        uem.fit(posts, preset="paper", **options)
