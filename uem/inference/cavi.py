"""Coordinate-ascent variational inference: a Dirichlet for every row, updated in closed form."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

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
    counts: Any  # [cells]
    done: Any  # sweeps since annealing ended, and so negative until then
    elbos: Any  # [SWEEPS_A_CALL], those of the latest sweeps
    converged: Any

    @classmethod
    def of(cls, counts: jax.Array, warmup: int) -> "State":
        return cls(counts, np.int32(-warmup), np.zeros(SWEEPS_A_CALL, np.float32), np.False_)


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
        elbos = jnp.append(state.elbos[1:], elbo)
        level = (state.done >= 3) & (elbo - elbos[-4] < 3 * tolerance)
        return State(counts, state.done + 1, elbos, level)

    return jax.lax.while_loop(lambda state: (state.done < until) & ~state.converged, step, state)


def ascend(problem: Problem, effort: Effort, run: int) -> Start:
    """One start. Its trace begins once annealing is over.

    Only every other start anneals. Those reach higher ELBOs; the rest keep more groups alive and
    differ more, which makes their average predict better.
    """
    warmup = effort.warmup * (run % 2 == 0)
    fixed = problem.blocks, problem.rows, problem.layout.shapes, warmup
    state = problem.devices.copy(State.of(initial_counts(problem, effort, run), warmup))
    trace: list[float] = []
    while (done := int(state.done)) < effort.steps and not state.converged:
        until = min(done + SWEEPS_A_CALL, effort.steps)
        state = sweeps(state, *fixed, until, effort.tolerance * problem.total_weight)
        fresh = state.elbos.tolist()[SWEEPS_A_CALL - (int(state.done) - len(trace)) :]
        trace += [elbo / problem.total_weight for elbo in fresh]
    return Start(np.asarray(state.counts), trace, bool(state.converged))


def starting_counts(problem: Problem, effort: Effort, run: int, tries: int = 3) -> np.ndarray:
    """The best of a few short starts, from which a sampler sets out. No two runs share one."""
    short = replace(effort, steps=10, warmup=2 * ANNEALING_SWEEPS)
    starts = [ascend(problem, short, 2 * (run * tries + attempt)) for attempt in range(tries)]
    return max(starts, key=lambda start: start.trace[-1]).counts


def infer(problem: Problem, effort: Effort) -> Result:
    return run_starts("cavi", ascend, problem, effort)
