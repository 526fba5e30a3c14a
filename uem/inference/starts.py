"""Random starts, and running several, for the variational methods."""

from collections.abc import Callable

import jax
import numpy as np

from recbase.progress import progress_bar
from uem.inference.problem import Effort, Problem
from uem.inference.result import Result, Start


def initial_counts(problem: Problem, effort: Effort, run: int) -> jax.Array:
    """Every user leans towards a few groups, and all else starts level."""
    counts = np.full(problem.layout.size, 100, np.float32)
    users = problem.layout.shapes.split(counts)["pi"]
    users[:] = effort.random(run).gamma(0.5, 20, users.shape)
    return problem.devices.copy(counts)


def run_starts(
    name: str, start: Callable[[Problem, Effort, int], Start], problem: Problem, effort: Effort
) -> Result:
    runs = []
    with progress_bar(name, effort.runs, effort.progress, "start") as bar:
        for run in range(effort.runs):
            runs.append(start(problem, effort, run))
            bar.set_postfix(score=runs[-1].trace[-1], refresh=False)
            bar.update()
    return Result.of_starts(problem.layout, runs)
