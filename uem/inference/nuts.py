"""NumPyro's NUTS on a program, with the group and the switch enumerated out."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro.infer import NUTS
from numpyro.infer.util import initialize_model

from recbase.errors import InputError
from uem.inference.chains import Draw, run_chains
from uem.inference.problem import Effort, Problem
from uem.inference.result import Result
from uem.inference.sites import starting_values, to_draw, unconstrained
from uem.model.likelihood import total_log_likelihood
from uem.model.programs import Batch, Program, program_for
from uem.model.running import is_per_post, longest_post, whole_batch
from uem.model.spec import Spec
from uem.model.tables import table_names, to_log_cells

MAX_HOURS = 8
NUMBERS_A_SECOND = 2e8  # of a gradient, on two cores
LEAPFROGS = 255  # in a typical iteration
LEAST_CONCENTRATION = 0.1


def require_feasible(problem: Problem, effort: Effort) -> None:
    spec, posts = problem.spec, problem.posts
    enumerated = len(posts) * (longest_post(posts) + 3) * spec.groups * (len(spec.sources) + 1)
    free = spec.dense_size + spec.groups * (spec.users + spec.places)
    gradients = effort.runs * (effort.warmup + effort.steps) * LEAPFROGS
    hours = gradients * (enumerated + 20 * free) / NUMBERS_A_SECOND / 3600
    if hours > MAX_HOURS * (1 if jax.default_backend() == "cpu" else 50):
        raise InputError(
            f"NUTS on {len(posts):,} posts and {free:,} parameters would take about {hours:,.0f} "
            "hours on a CPU. method='gibbs' samples the same posterior in minutes; for a changed "
            "program use method='svi', or fewer groups, chains and draws."
        )
    if min(getattr(spec.prior, name) for name in table_names(spec)) < LEAST_CONCENTRATION:
        raise InputError(
            f"NUTS cannot follow probabilities as small as concentrations under "
            f"{LEAST_CONCENTRATION} give. Use method='gibbs'."
        )


def _weighted(problem: Problem) -> Program:
    """The built-in priors, and each post's summed-out density to the power of its weight.

    NumPyro's own scaling would put the weight inside the sum over groups.
    """
    layout, blocks = problem.layout, problem.blocks

    def program(spec: Spec, posts: Batch) -> None:
        # The posts' own sites are hidden from the sampler, so any value will do for them.
        zero = jnp.zeros((), int)
        idle = numpyro.handlers.substitute(program_for(spec), {"group": zero, "switch": zero})
        with numpyro.handlers.trace() as trace, numpyro.handlers.block(hide_fn=is_per_post):
            idle(spec, posts)
        logs = to_log_cells(layout, {name: trace[name]["value"] for name in table_names(spec)})
        numpyro.factor("weighted", total_log_likelihood(logs, blocks, layout.shapes))

    return program


def infer(problem: Problem, effort: Effort, program: Program | None) -> Result:
    if (problem.posts.weight != 1).any():
        if program is not None:
            raise InputError("NUTS cannot weight the posts of a changed program. Use method='svi'.")
        program = _weighted(problem)
    program, spec = program or program_for(problem.spec), problem.layout.spec
    starts = [starting_values(problem, effort, chain) for chain in range(effort.runs)]

    # In float32, rounding in a log density of 1e5 is as large as the energy errors NUTS weighs.
    with jax.enable_x64():
        arguments = spec, whole_batch(problem.posts)
        model = initialize_model(effort.key(0), program, model_args=arguments)
        kernel = NUTS(potential_fn=model.potential_fn, max_tree_depth=8)
        sample = jax.jit(lambda state: kernel.sample(state, (), {}))
        convert = jax.jit(lambda z: to_draw(problem.layout, model.postprocess_fn(z)))

        def start(chain: int) -> Any:
            z = model.param_info.z | unconstrained(starts[chain], model.model_trace)
            return kernel.init(effort.key(chain), effort.warmup, z, (), {})

        def advance(last: Any, count: int) -> tuple[Any, Draw]:
            diverging = [(last := sample(last)).diverging for _ in range(count)]
            statistics = {
                "diverging": np.any(diverging),
                "energy": last.energy,
                "lp": jnp.negative(last.potential_energy),
                "n_steps": last.num_steps,
                "acceptance_rate": last.accept_prob,
                "step_size": last.adapt_state.step_size,
            }
            return last, convert(last.z)._replace(statistics=statistics)

        return run_chains("nuts", problem, effort, start, advance)
