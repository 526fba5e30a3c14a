"""NumPyro's SVI on the built-in programs, in minibatches, with natural-gradient steps.

The guide is a Dirichlet for every row. Drawing from it would take seconds a step, but is not
needed: the programs use tables only through their logs, so putting exp E[log p] in their place
gives the mean-field bound exactly. The gradient of that bound with respect to E[log p], less the
present counts, is its natural gradient (Hoffman et al. 2013).
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import optax
from numpyro.infer import SVI, TraceEnum_ELBO

from recbase.progress import progress_bar
from uem.inference import cavi
from uem.inference.problem import Effort, Problem
from uem.inference.result import Result, Start
from uem.inference.starts import initial_counts
from uem.model.layout import Layout, Rows
from uem.model.programs import Batch, program_for
from uem.model.running import PerPost, Ragged, enumerable, given_tables, longest_post
from uem.model.tables import to_tables

STEPS_A_CHECK = 50
BATCH_NUMBERS = 2**24


def minibatches(problem: Problem, effort: Effort, random: np.random.Generator) -> np.ndarray:
    """[STEPS_A_CHECK, batch] posts, drawn in proportion to their weights.

    That makes one scale serve for all of them, which is the most that enumeration allows.
    """
    posts = problem.posts
    roomy = max(BATCH_NUMBERS // (longest_post(posts) * problem.spec.groups), 16)
    size = min(effort.batch_size, len(posts), roomy)
    # Evenly spaced points on the cumulative weight; with every post in the batch there is no noise.
    points = (np.arange(size) + random.random((STEPS_A_CHECK, size))) / size
    cumulative = np.cumsum(posts.weight, dtype=float)
    return np.searchsorted(cumulative, points * cumulative[-1]).astype(np.int32)


def _bound(layout: Layout, batch: Batch, rows: Rows, heat: float, scale: float) -> None:
    counts: Any = numpyro.param("counts", rows.prior)
    fixed = jax.lax.stop_gradient(counts)
    logs = jnp.maximum(cavi.annealed_logs(fixed, rows, layout.shapes, heat), -40)
    cells = jnp.exp(logs + (counts - fixed))  # the gradient passes to the counts unchanged
    program = enumerable(program_for(layout.spec), layout.spec)
    with PerPost(scale):
        given_tables(program, to_tables(layout, cells))(layout.spec, batch)
    if "time" in layout.spec.sources:
        # exp E[log p] sums to less than one, so the program's renormalising must be undone.
        total = layout.shapes.split(cells)["eta_rest"].sum(axis=1)[batch.place]
        numpyro.factor("undated", scale * (jnp.log(total) * ~batch.has_time).sum())


def infer(problem: Problem, effort: Effort) -> Result:
    layout, posts, longest = problem.layout, Ragged.of(problem.posts), longest_post(problem.posts)
    layout.spec.require_dense("svi")

    def rate(step: Any) -> jax.Array:
        return 0.5 * (1 + jnp.maximum(step - effort.warmup, 0) / 20) ** -0.7

    # counts <- (1 - rate) counts + rate * the minibatch's expected counts
    natural = optax.chain(optax.add_decayed_weights(1.0), optax.sgd(rate))
    elbo = TraceEnum_ELBO(max_plate_nesting=2)
    svi = SVI(partial(_bound, layout), lambda *_: None, natural, elbo)

    @jax.jit
    def advance(state: Any, batches: jax.Array, first: int, posts: Ragged, rows: Rows) -> Any:
        def step(state: Any, numbered: tuple[jax.Array, jax.Array]) -> tuple[Any, jax.Array]:
            number, chosen = numbered
            heat = jnp.maximum(1 - (number + 1) / (effort.warmup + 1), 0)
            scale = problem.total_weight / len(chosen)
            return svi.update(state, posts.batch(chosen, longest), rows, heat, scale)

        return jax.lax.scan(step, state, (first + jnp.arange(len(batches)), batches))[0]

    @jax.jit
    def start(key: jax.Array, counts: jax.Array, posts: Ragged, rows: Rows) -> Any:
        batch = posts.batch(jnp.arange(1), longest)
        return svi.init(key, batch, rows, 0.0, 1.0, init_params={"counts": counts})

    runs = []
    with progress_bar("svi", None, effort.progress, "step") as bar:
        for run in range(effort.runs):
            random, trace, converged = effort.random(run), list[float](), False
            state = start(
                effort.key(run), initial_counts(problem, effort, run), posts, problem.rows
            )
            for first in range(0, effort.warmup + effort.steps, STEPS_A_CHECK):
                state = advance(
                    state, minibatches(problem, effort, random), first, posts, problem.rows
                )
                counts = jnp.maximum(svi.get_params(state)["counts"], 0)
                _, whole = cavi.sweep(counts, problem.blocks, problem.rows, layout.shapes, 0.0)
                trace.append(float(whole) / problem.total_weight)
                bar.set_postfix(start=run + 1, elbo=trace[-1], refresh=False)
                bar.update(STEPS_A_CHECK)
                if first >= effort.warmup + STEPS_A_CHECK:
                    converged = trace[-1] - trace[-3:][0] < 2 * STEPS_A_CHECK * effort.tolerance
                    if converged:
                        break
            runs.append(Start(np.asarray(counts), trace, converged))
    return Result.of_starts(layout, runs)
