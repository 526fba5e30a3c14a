"""Between a program's sample sites and a fit's cells, for the methods that take any program."""

import warnings
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.distributions import biject_to, constraints

from recbase.errors import InputError
from uem.inference.cavi import starting_counts
from uem.inference.chains import Draw
from uem.inference.problem import Effort, Problem
from uem.inference.result import Result
from uem.model import dirichlet
from uem.model.layout import Layout
from uem.model.programs import Program, program_for
from uem.model.running import enumerated_density, whole_batch
from uem.model.tables import table_names, to_log_cells, to_tables


def starting_values(problem: Problem, effort: Effort, run: int) -> dict[str, np.ndarray]:
    """Tables near a mode of the built-in model."""
    counts, layout = jnp.asarray(starting_counts(problem, effort, run)), problem.layout
    logs = dirichlet.log_mean(counts, problem.rows, layout.shapes.rows)
    return to_tables(layout, np.exp(np.asarray(logs, float)))


def matching(values: Mapping[str, np.ndarray], trace: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Those of `values` that the program samples as simplexes of the same shape."""
    return {
        name: value / value.sum(axis=-1, keepdims=True)
        for name, value in values.items()
        if (site := trace.get(name))
        and site["type"] == "sample"
        and site["fn"].support is constraints.simplex
        and site["value"].shape == value.shape
    }


def unconstrained(values: Mapping[str, np.ndarray], trace: Mapping[str, Any]) -> dict[str, Any]:
    return jax.tree.map(biject_to(constraints.simplex).inv, matching(values, trace))


def warn_if_likelihood_differs(problem: Problem, program: Program, result: Result) -> None:
    """Queries use the built-in formula, so they are right only if the program's posts follow it."""
    assert result.log_draws is not None
    logs, few = result.log_draws[0, 0], problem.posts.select(np.arange(len(problem.posts)) < 200)
    sites = to_tables(problem.layout, np.exp(logs)) | {n: v[0, 0] for n, v in result.extra.items()}
    own, usual = (
        jax.jit(enumerated_density, static_argnums=(0, 1))(
            each, problem.spec, whole_batch(few), sites
        )
        for each in (program, program_for(problem.spec))
    )
    if not np.isclose(own, usual, rtol=1e-4):
        warnings.warn(
            f"The program does not draw posts from its tables as {problem.spec.name} does. Its "
            "posterior is right, but recommendations, scores and checks ignore the difference.",
            stacklevel=4,
        )


def to_draw(layout: Layout, sites: Mapping[str, Any]) -> Draw:
    """The tables as log cells, and whatever other sites the program has."""
    tables = jax.eval_shape(lambda cells: to_tables(layout, cells), jnp.zeros(layout.size))
    for name, table in tables.items():
        if name not in sites or sites[name].shape != table.shape:
            raise InputError(
                f"The program needs a sample or deterministic site {name!r} of shape "
                f"{table.shape}: recommendations are computed from it."
            )
    extra = {name: value for name, value in sites.items() if name not in table_names(layout.spec)}
    return Draw(to_log_cells(layout, sites), {}, extra)
