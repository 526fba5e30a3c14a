"""Blocked Gibbs sampling: all groups and switches given the tables, then all tables given those."""

from functools import partial
from typing import NamedTuple

import jax

from recbase.errors import InputError
from uem.inference.cavi import starting_counts
from uem.inference.chains import Draw, run_chains
from uem.inference.problem import Effort, Problem
from uem.inference.result import Result
from uem.model import dirichlet
from uem.model.blocks import Blocks
from uem.model.layout import Rows, Shapes
from uem.model.likelihood import count_uses


class State(NamedTuple):
    key: jax.Array
    counts: jax.Array  # of each cell's uses, under the present groups and switches
    log_cells: jax.Array  # the tables from which those were drawn


def sweep(state: State, blocks: Blocks, rows: Rows, shapes: Shapes) -> State:
    key, table_key, post_key = jax.random.split(state.key, 3)
    log_cells = dirichlet.log_draw(table_key, state.counts, rows, shapes.rows)
    return State(key, count_uses(log_cells, blocks, shapes, post_key).cells, log_cells)


@partial(jax.jit, static_argnames="shapes")
def sweeps(state: State, blocks: Blocks, rows: Rows, shapes: Shapes, count: int) -> State:
    return jax.lax.fori_loop(0, count, lambda _, last: sweep(last, blocks, rows, shapes), state)


def require_unweighted(problem: Problem) -> None:
    if (problem.posts.weight != 1).any():
        raise InputError(
            "Gibbs sampling is not exact for weighted posts. "
            "Use another method, or leave out the weights and burst."
        )


def infer(problem: Problem, effort: Effort) -> Result:
    def start(chain: int) -> State:
        counts = problem.devices.copy(starting_counts(problem, effort, chain))
        return State(effort.key(chain), counts, counts)

    def advance(state: State, count: int) -> tuple[State, Draw]:
        state = sweeps(state, problem.blocks, problem.rows, problem.layout.shapes, count)
        return state, Draw(state.log_cells, {}, {})

    return run_chains("gibbs", problem, effort, start, advance)
