"""Coordinate-ascent variational inference: a Dirichlet for every row, updated in closed form."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np

from uem.inference.problem import Effort, Problem
from uem.inference.result import Result, Start
from uem.inference.starts import initial_counts, run_starts
from uem.model import dirichlet
from uem.model.blocks import Blocks
from uem.model.layout import Rows, Shapes
from uem.model.likelihood import count_uses

ANNEALING_SWEEPS = 10


def annealed_logs(counts: jax.Array, rows: Rows, shapes: Shapes, heat: float) -> jax.Array:
    """E[log p] at heat 0. Towards heat 1 the tables are flatter, so posts still change groups."""
    return (1 - 0.7 * heat) * dirichlet.mean_log(counts + heat, rows, shapes.rows)


@partial(jax.jit, static_argnames="shapes")
def sweep(
    counts: jax.Array, blocks: Blocks, rows: Rows, shapes: Shapes, heat: float
) -> tuple[jax.Array, jax.Array]:
    """The next counts and, at heat 0, the ELBO of the given ones."""
    logs = annealed_logs(counts, rows, shapes, heat)
    bound, updated, _ = count_uses(logs, blocks, shapes)
    return updated, bound - dirichlet.divergence(counts, logs, rows, shapes.rows)


def ascend(problem: Problem, effort: Effort, run: int) -> Start:
    """One start. Its trace begins once annealing is over.

    Only every other start anneals. Those reach higher ELBOs; the rest keep more groups alive and
    differ more, which makes their average predict better.
    """
    step = partial(sweep, blocks=problem.blocks, rows=problem.rows, shapes=problem.layout.shapes)
    counts = initial_counts(problem, effort, run)
    for heat in np.linspace(1, 0, effort.warmup * (run % 2 == 0), endpoint=False).tolist():
        counts, _ = step(counts, heat=heat)
    trace: list[float] = []
    converged = False
    while len(trace) < effort.steps and not converged:
        counts, elbo = step(counts, heat=0.0)
        trace.append(float(elbo) / problem.total_weight)
        converged = len(trace) > 3 and trace[-1] - trace[-4] < 3 * effort.tolerance
    return Start(np.asarray(counts), trace, converged)


def starting_counts(problem: Problem, effort: Effort, run: int, tries: int = 3) -> np.ndarray:
    """The best of a few short starts, from which a sampler sets out. No two runs share one."""
    short = replace(effort, steps=10, warmup=2 * ANNEALING_SWEEPS)
    starts = [ascend(problem, short, 2 * (run * tries + attempt)) for attempt in range(tries)]
    return max(starts, key=lambda start: start.trace[-1]).counts


def infer(problem: Problem, effort: Effort) -> Result:
    return run_starts("cavi", ascend, problem, effort)
