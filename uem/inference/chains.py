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
    step: Callable[[State], State],
    record: Callable[[list[State]], Draw],
) -> Result:
    """`record` makes a draw of the states since the last one kept."""
    layout = problem.layout
    most = max(KEPT_NUMBERS // (effort.runs * layout.size), FEWEST_DRAWS)
    thin = -(-effort.steps // most)
    log_draws = np.empty((effort.runs, effort.steps // thin, layout.size), np.float32)
    trace, others = np.empty(log_draws.shape[:2]), []
    with progress_bar(name, effort.runs * (effort.warmup + effort.steps), effort.progress) as bar:

        def advance(state: State) -> State:
            bar.update()
            return jax.block_until_ready(step(state))

        for chain in range(effort.runs):
            state = start(chain)
            for _ in range(effort.warmup):
                state = advance(state)
            for kept in range(log_draws.shape[1]):
                draw = record([state := advance(state) for _ in range(thin)])
                log_draws[chain, kept] = draw.log_cells
                total = total_log_likelihood(log_draws[chain, kept], problem.blocks, layout.shapes)
                trace[chain, kept] = float(total) / problem.total_weight
                others.append(jax.device_get((draw.statistics, draw.extra)))

    def stacked(*values: np.ndarray) -> np.ndarray:
        return np.reshape(values, (*trace.shape, *np.shape(values[0])))

    statistics, extra = jax.tree.map(stacked, *others)
    return Result(layout, trace, log_draws=log_draws, statistics=statistics, extra=extra)
