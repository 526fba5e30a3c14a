"""NumPyro's SVI on a changed program, which need not be conjugate: a normal guide and Adam."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from numpyro import handlers
from numpyro.infer import SVI, TraceEnum_ELBO, init_to_value
from numpyro.infer.autoguide import AutoNormal

from recbase.errors import InputError
from recbase.progress import progress_bar
from uem.inference.chains import FEWEST_DRAWS, KEPT_NUMBERS
from uem.inference.problem import Effort, Problem
from uem.inference.result import Result
from uem.inference.sites import matching, starting_values, to_draw
from uem.inference.svi import STEPS_A_CHECK, minibatches
from uem.model.programs import Batch, Program
from uem.model.running import PerPost, Ragged, enumerable, is_per_post, longest_post

DRAWS = 200


def infer(problem: Problem, effort: Effort, program: Program) -> Result:
    problem.spec.require_dense("svi")
    with progress_bar("svi", effort.runs * effort.steps, effort.progress, "step") as bar:
        runs = [_start(problem, effort, program, run, bar) for run in range(effort.runs)]
    trace, draws = jax.tree.map(lambda *parts: np.stack(parts), *runs)
    # The trace is of noisy minibatches: it has settled if its last quarter does not rise.
    before, after = np.array_split(trace[:, -max(trace.shape[1] // 4, 2) :], 2, axis=1)
    gain = after.mean(axis=1) - before.mean(axis=1) if after.size else np.full(len(trace), np.inf)
    converged = gain < before.shape[1] * STEPS_A_CHECK * effort.tolerance
    return Result(problem.layout, trace, None, draws.log_cells, converged, extra=draws.extra)


def _start(problem: Problem, effort: Effort, program: Program, run: int, bar: Any) -> tuple:
    layout, posts, longest = problem.layout, Ragged.of(problem.posts), longest_post(problem.posts)
    random, (start_key, draw_key) = effort.random(run), jax.random.split(effort.key(run))

    def model(batch: Batch) -> None:
        with PerPost(problem.total_weight / len(batch.has_time)):
            enumerable(program, layout.spec)(layout.spec, batch)

    # The guide covers what lies outside the plate of posts; what lies inside is enumerated.
    tables_only = handlers.block(handlers.seed(model, 0), hide_fn=is_per_post)
    first = posts.batch(minibatches(problem, effort, random)[0], longest)
    trace = handlers.trace(tables_only).get_trace(first)
    values = matching(starting_values(problem, effort, run), trace)
    guide = AutoNormal(tables_only, init_loc_fn=init_to_value(values=values))
    adam = optax.adam(optax.cosine_decay_schedule(0.05, effort.steps, alpha=0.02))
    svi = SVI(model, guide, adam, TraceEnum_ELBO(max_plate_nesting=2))

    @jax.jit
    def advance(state: Any, batches: jax.Array, posts: Ragged) -> tuple[Any, jax.Array]:
        return jax.lax.scan(
            lambda s, rows: svi.update(s, posts.batch(rows, longest)), state, batches
        )

    state, elbos = svi.init(start_key, first), []
    for _ in range(0, effort.steps, STEPS_A_CHECK):
        state, losses = advance(state, minibatches(problem, effort, random), posts)
        elbos.append(-float(losses.mean()) / problem.total_weight)
        if not np.isfinite(elbos[-1]):
            raise InputError("The ELBO stopped being finite. Check the program's priors.")
        bar.update(STEPS_A_CHECK)

    def draw(key: jax.Array) -> Any:
        latent = handlers.seed(handlers.substitute(guide, svi.get_params(state)), key)(first)
        fixed = handlers.block(
            handlers.seed(handlers.substitute(model, latent), 0), hide_fn=is_per_post
        )
        sites = handlers.trace(fixed).get_trace(first).items()
        kept = {n: s["value"] for n, s in sites if n in latent or s["type"] == "deterministic"}
        return to_draw(layout, jax.tree.map(jnp.asarray, kept))

    count = int(np.clip(KEPT_NUMBERS // (effort.runs * layout.size), FEWEST_DRAWS, DRAWS))
    return np.array(elbos), jax.lax.map(draw, jax.random.split(draw_key, count))
