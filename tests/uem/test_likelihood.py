"""The fast likelihood against the programs, and both against sums over every assignment."""

from dataclasses import replace
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.special
from scipy import stats

import uem
from uem.data.posts import FIELDS
from uem.model import blocks as packing
from uem.model import dirichlet, special
from uem.model.blocks import Blocks
from uem.model.layout import Layout, Rows
from uem.model.likelihood import count_uses
from uem.model.programs import program_for
from uem.model.running import enumerated_density, whole_batch
from uem.model.spec import SOURCE_TABLES, VARIANTS, Prior, Spec
from uem.model.tables import to_log_cells, to_tables
from uem.posterior.scoring import log_predictive

SIZES = {"groups": 2, "users": 3, "places": 3, "slots": 2, "words": 6}
POSTS = uem.simulate(25, words_each=(0, 3), undated=0.3, concentration=1, **SIZES)
CENTRES = {"place": np.array([0.5, 1, 1.5]), "activity": np.linspace(0.2, 1.8, 6)}
SOURCES = [*VARIANTS.values(), ("place", "time", "user")]


def drawn(sources, seen=POSTS, dense=False, calendar="group"):
    layout = Layout.of(
        Spec(2, *map(POSTS.size, FIELDS), sources, Prior(), calendar, CENTRES), seen, dense
    )
    logs = dirichlet.log_draw(
        jax.random.key(1), jnp.zeros(layout.size), layout.rows, layout.shapes.rows
    )
    return layout, np.asarray(logs)


def brute_force(tables, sources, posts):
    densities = []
    for d in range(len(posts)):
        user, place, time = posts.user[d], posts.place[d], posts.time[d]
        words, rows = (
            posts.activity[posts.token_post == d],
            {"user": user, "place": place, "time": time},
        )
        usable = [s for s, name in enumerate((*sources, "group")) if name != "time" or time >= 0]
        eta, total = tables["eta"][place] if sources else np.ones(1), 0.0
        for g, s in product(range(2), usable):
            p = tables["theta"][g] * tables["pi"][g, user] * tables["phi"][g, place]
            p *= tables["tau"][g if len(tables["tau"]) == 2 else user, time] if time >= 0 else 1
            row = (
                tables["sigma"][g]
                if s == len(sources)
                else tables[SOURCE_TABLES[sources[s]]][rows[sources[s]]]
            )
            total += p * eta[s] / eta[np.array(usable)].sum() * row[words].prod()
        densities.append(total)
    return densities


@pytest.mark.parametrize(
    ("sources", "calendar"), [*((s, "group") for s in SOURCES), (VARIANTS["st"], "user")]
)
def test_fast_equals_enumerated_equals_brute_force(sources, calendar):
    few = POSTS.select(np.arange(25) < 8)  # so that some pairs are unseen
    layout, logs = drawn(sources, few, calendar=calendar)
    tables = to_tables(layout, np.exp(logs))
    expected = np.log(brute_force(tables, sources, POSTS))
    np.testing.assert_allclose(log_predictive(layout, logs[None], POSTS), expected, rtol=1e-5)
    density = jax.jit(enumerated_density, static_argnums=(0, 1))
    enumerated = density(program_for(layout.spec), layout.spec, whole_batch(POSTS), tables)
    assert enumerated == pytest.approx(expected.sum(), rel=1e-5)
    for table in tables.values():
        np.testing.assert_allclose(table.sum(axis=-1), 1, rtol=1e-5)


def test_counts_are_the_weighted_gradient_in_any_number_of_blocks(monkeypatch):
    sources, posts = VARIANTS["st"], replace(POSTS, weight=np.linspace(0.1, 2, 25, dtype="f4"))
    layout, logs = drawn(sources, dense=True)
    np.testing.assert_allclose(
        to_log_cells(layout, to_tables(layout, np.exp(logs))), logs, atol=1e-5
    )

    def slow(logs):
        return posts.weight @ np.log(brute_force(to_tables(layout, np.exp(logs)), sources, posts))

    steps = 1e-5 * np.eye(layout.size)
    gradient = np.array([slow(logs + step) - slow(logs - step) for step in steps]) / 2e-5
    for work in (10**6, 60):
        monkeypatch.setattr(packing, "_block_work", lambda *_, work=work: work)
        blocks = Blocks.of(posts, layout)
        total, counts, _ = jax.jit(count_uses, static_argnums=2)(logs, blocks, layout.shapes)
        assert total == pytest.approx(slow(logs.astype(float)), rel=1e-5)
        found, expected = (layout.shapes.split(np.asarray(values)) for values in (counts, gradient))
        for name in ("theta", "pi", "phi", "tau", "sigma", "mu", "rho"):
            np.testing.assert_allclose(found[name], expected[name], atol=1e-4)
    assert len(blocks.stack.user) > 3


def test_a_source_s_table_holds_only_observed_pairs():
    posts = uem.simulate(50, model="b", places=300, words=500, words_each=2)
    assert (
        len(Layout.of(Spec(2, *map(posts.size, FIELDS), ("place",)), posts).pairs["place"])
        <= 100 + 300
    )


@pytest.mark.parametrize("shape", [1e-3, 0.3, 4.0, 1e5])
def test_gamma_draws(shape):
    logs = np.asarray(
        jax.jit(dirichlet.log_gamma_draw)(jax.random.key(0), jnp.full(20_000, shape)), float
    )
    assert stats.kstest(logs, stats.loggamma(shape).cdf).pvalue > 0.01


def test_gamma_draws_end_whatever_the_shapes():
    shapes = np.tile(np.array([0, 1e-40, 1, np.nan, np.inf], "f4"), 50)
    logs = jax.jit(dirichlet.log_gamma_draw)(jax.random.key(0), shapes)
    np.testing.assert_array_equal(np.isfinite(logs), np.isfinite(shapes))


def test_the_divergence_is_that_of_dirichlets():
    rows, counts = Rows(np.zeros(3, int), np.ones(3)), np.array([2.0, 0.0, 5.5])
    found = dirichlet.divergence(counts, dirichlet.mean_log(counts, rows, 1), rows, 1)
    assert found == pytest.approx(-stats.dirichlet(1 + counts).entropy() - np.log(2), rel=1e-5)


@pytest.mark.parametrize(
    ("ours", "exact"),
    [(special.digamma, scipy.special.digamma), (special.log_gamma, scipy.special.gammaln)],
)
def test_the_special_functions_are_exact_to_float32(ours, exact):
    x = np.logspace(-12, 9, 500, dtype=np.float32)
    np.testing.assert_allclose(jax.jit(ours)(x), exact(x.astype(float)), rtol=1e-6, atol=1e-6)
