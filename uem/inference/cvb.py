"""Collapsed variational inference, to zeroth order (Asuncion et al. 2009), by stays.

Under `cavi`, a stay's own counts are part of the evidence for its group, so a user or a place with
few stays keeps whatever group it started in. Here they are taken out of pi and phi first.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from recbase.errors import InputError
from uem.inference.problem import Effort, Problem
from uem.inference.result import Result, Start
from uem.inference.starts import initial_counts, run_starts
from uem.model import dirichlet
from uem.model.blocks import Blocks
from uem.model.layout import Rows, Shapes
from uem.model.likelihood import count_uses
from uem.model.spec import SOURCE_TABLES
from uem.model.special import digamma

# A post's many words outvote its one user and place, and make groups of what is done. Every other
# start tempers them (Hofmann 1999), and so finds groups of places that the same people go to.
WORD_POWERS = (1.0, 0.3)
SWEEPS_A_CHECK = 8
MAX_OWN_COUNTS = 2**30


class State(NamedTuple):
    counts: jax.Array  # [cells]
    own: jax.Array  # [blocks, stays, groups], each stay's part of them


def sweep(
    state: State, blocks: Blocks, rows: Rows, shapes: Shapes, powers: jax.Array
) -> tuple[State, jax.Array]:
    """The next state, and the log-likelihood of the posts with each one's stay left out."""
    priors, counts = shapes.split(rows.prior), shapes.split(state.counts)
    bias = jnp.zeros_like(state.own)
    for table, row in (("pi", blocks.stack.user), ("phi", blocks.stack.place)):
        others = jnp.maximum(counts[table][row] - state.own, 0)
        # What mean_log makes of the whole count gives way to the log of the others'.
        bias += jnp.log(priors[table][row] + others)
        bias -= digamma(priors[table] + counts[table])[row]
    logs = powers * dirichlet.mean_log(state.counts, rows, shapes.rows)
    uses = count_uses(logs, blocks, shapes, bias=bias)
    return State(uses.cells, uses.stays), uses.total


@partial(jax.jit, static_argnames="shapes")
def sweeps(
    state: State, blocks: Blocks, rows: Rows, shapes: Shapes, powers: jax.Array, count: int
) -> tuple[State, jax.Array]:
    """`count` sweeps in one call."""
    start = state, jnp.zeros((), state.counts.dtype)
    return jax.lax.fori_loop(
        0, count, lambda _, last: sweep(last[0], blocks, rows, shapes, powers), start
    )


def _powers(problem: Problem, word_power: float) -> jax.Array:
    powers = np.ones(problem.layout.size, np.float32)
    for name, table in problem.layout.shapes.split(powers).items():
        table[:] = word_power if name in ("sigma", *SOURCE_TABLES.values()) else 1
    return problem.devices.copy(powers)


def settle(problem: Problem, effort: Effort, run: int) -> Start:
    """One start. Its trace is of untempered scores, so that all starts can be compared."""
    step = partial(sweeps, blocks=problem.blocks, rows=problem.rows, shapes=problem.layout.shapes)
    plain, powers = _powers(problem, 1), _powers(problem, WORD_POWERS[run % 2])
    own = np.zeros((*problem.blocks.stack.user.shape, problem.spec.groups), np.float32)
    state = State(initial_counts(problem, effort, run), problem.devices.split(own))
    trace: list[float] = []
    converged = False
    while len(trace) * SWEEPS_A_CHECK < effort.steps and not converged:
        count = min(SWEEPS_A_CHECK, effort.steps - len(trace) * SWEEPS_A_CHECK)
        state, _ = step(state, powers=powers, count=count)
        trace.append(float(step(state, powers=plain, count=1)[1]) / problem.total_weight)
        converged = (
            len(trace) > 2 and abs(trace[-1] - trace[-2]) < SWEEPS_A_CHECK * effort.tolerance
        )
    return Start(np.asarray(state.counts), trace, converged)


def infer(problem: Problem, effort: Effort) -> Result:
    if (
        size := problem.blocks.stack.user.size * problem.spec.groups
    ) > MAX_OWN_COUNTS * problem.devices.count:
        raise InputError(
            f"cvb holds stays x groups, here {size:,} numbers; the limit is {MAX_OWN_COUNTS:,} a "
            "device. Use fewer groups, or method='cavi'."
        )
    return run_starts("cvb", settle, problem, effort)
