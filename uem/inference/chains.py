"""Running Markov chains and keeping thinned draws, for Gibbs and NUTS alike."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from recbase.progress import progress_bar
from uem.inference.problem import Effort, Problem
from uem.inference.result import Result
from uem.model.likelihood import total_log_likelihood

KEPT_NUMBERS = 2**26  # 256 MB of draws, over all chains
FEWEST_DRAWS = 25
WARMUP_A_CALL = 10

State = TypeVar("State")


class Draw(NamedTuple):
    log_cells: Any
    statistics: dict[str, Any]
    extra: dict[str, Any]


def run_chains(
    name: str,
    problem: Problem,
    effort: Effort,
    start: Callable[[int], State],
    advance: Callable[[State, int], tuple[State, Draw]],
) -> Result:
    """`advance` takes so many steps, and makes one draw of them."""
    layout = problem.layout
    most = max(KEPT_NUMBERS // (effort.runs * layout.size), FEWEST_DRAWS)
    thin = -(-effort.steps // most)
    log_draws = np.empty((effort.runs, effort.steps // thin, layout.size), np.float32)
    trace, others = np.empty(log_draws.shape[:2]), []
    with progress_bar(name, effort.runs * (effort.warmup + effort.steps), effort.progress) as bar:

        def steps(state: State, count: int) -> tuple[State, Draw]:
            moved = jax.block_until_ready(advance(state, count))
            bar.update(count)
            return moved

        for chain in range(effort.runs):
            state = start(chain)
            for done in range(0, effort.warmup, WARMUP_A_CALL):
                state, _ = steps(state, min(WARMUP_A_CALL, effort.warmup - done))
            for kept in range(log_draws.shape[1]):
                state, draw = steps(state, thin)
                log_draws[chain, kept] = draw.log_cells
                total = total_log_likelihood(log_draws[chain, kept], problem.blocks, layout.shapes)
                trace[chain, kept] = float(total) / problem.total_weight
                others.append(jax.device_get((draw.statistics, draw.extra)))

    def stacked(*values: np.ndarray) -> np.ndarray:
        return np.reshape(values, (*trace.shape, *np.shape(values[0])))

    statistics, extra = jax.tree.map(stacked, *others)
    return Result(layout, trace, log_draws=log_draws, statistics=statistics, extra=extra)
