"""Coordinate-ascent variational inference: a Dirichlet for every row, updated in closed form."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from uem.inference.problem import Effort, Problem
from uem.inference.result import Result, Start
from uem.inference.starts import initial_counts, run_starts
from uem.model import dirichlet
from uem.model.blocks import Blocks
from uem.model.layout import Rows, Shapes
from uem.model.likelihood import count_uses

ANNEALING_SWEEPS = 10
SWEEPS_A_CALL = 16  # a call waits for the host, and on a CPU for fresh pages of working memory


def annealed_logs(counts: jax.Array, rows: Rows, shapes: Shapes, heat: ArrayLike) -> jax.Array:
    """E[log p] at heat 0. Towards heat 1 the tables are flatter, so posts still change groups."""
    return dirichlet.mean_log(counts + heat, rows, shapes.rows) * (1 - 0.7 * heat)


@partial(jax.jit, static_argnames="shapes")
def sweep(
    counts: jax.Array, blocks: Blocks, rows: Rows, shapes: Shapes, heat: ArrayLike
) -> tuple[jax.Array, jax.Array]:
    """The next counts and, at heat 0, the ELBO of the given ones."""
    logs = annealed_logs(counts, rows, shapes, heat)
    bound, updated, _ = count_uses(logs, blocks, shapes)
    return updated, bound - dirichlet.divergence(counts, logs, rows, shapes.rows)


class State(NamedTuple):
    counts: jax.Array  # [cells]
    done: jax.Array  # sweeps since annealing ended, and so negative until then
    elbos: jax.Array  # [SWEEPS_A_CALL], those of the latest sweeps

    def converged(self, tolerance: float) -> jax.Array:
        return (self.done > 3) & (self.elbos[-1] - self.elbos[-4] < 3 * tolerance)


@partial(jax.jit, static_argnames="shapes")
def sweeps(
    state: State,
    blocks: Blocks,
    rows: Rows,
    shapes: Shapes,
    warmup: int,
    until: int,
    tolerance: float,
) -> State:
    """Sweeps until so many are done, or the ELBO stops rising."""

    def step(state: State) -> State:
        heat = jnp.maximum(-state.done, 0).astype(jnp.float32) / jnp.maximum(warmup, 1)
        counts, elbo = sweep(state.counts, blocks, rows, shapes, heat)
        return State(counts, state.done + 1, jnp.append(state.elbos[1:], elbo))

    return jax.lax.while_loop(lambda s: (s.done < until) & ~s.converged(tolerance), step, state)


def ascend(problem: Problem, effort: Effort, run: int) -> Start:
    """One start. Its trace begins once annealing is over.

    Only every other start anneals. Those reach higher ELBOs; the rest keep more groups alive and
    differ more, which makes their average predict better.
    """
    warmup = effort.warmup * (run % 2 == 0)
    fixed = problem.blocks, problem.rows, problem.layout.shapes, warmup
    blank = np.int32(-warmup), np.zeros(SWEEPS_A_CALL, np.float32)
    state = State(initial_counts(problem, effort, run), *problem.devices.copy(blank))
    trace: list[float] = []
    tolerance = effort.tolerance * problem.total_weight
    done, converged = -warmup, False
    while done < effort.steps and not converged:
        state = sweeps(state, *fixed, min(done + SWEEPS_A_CALL, effort.steps), tolerance)
        now = State(state.counts, *jax.device_get(state[1:]))
        done, converged = int(now.done), bool(now.converged(tolerance))
        fresh = now.elbos[SWEEPS_A_CALL - (done - len(trace)) :]
        trace += [float(elbo) / problem.total_weight for elbo in fresh]
    return Start(np.asarray(state.counts), trace, converged)


def starting_counts(problem: Problem, effort: Effort, run: int, tries: int = 3) -> np.ndarray:
    """The best of a few short starts, from which a sampler sets out. No two runs share one."""
    short = replace(effort, steps=10, warmup=2 * ANNEALING_SWEEPS)
    starts = [ascend(problem, short, 2 * (run * tries + attempt)) for attempt in range(tries)]
    return max(starts, key=lambda start: start.trace[-1]).counts


def infer(problem: Problem, effort: Effort) -> Result:
    return run_starts("cavi", ascend, problem, effort)
