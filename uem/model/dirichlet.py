"""Dirichlet distributions over all the rows of a flat vector at once, in log space.

Each function takes `counts` [cells]; the distribution's concentration is the prior plus those.
"""

from functools import reduce

import jax
import jax.numpy as jnp

from uem.model.layout import Rows
from uem.model.special import digamma, log_gamma


def _row_sums(values: jax.Array, rows: Rows, count: int) -> jax.Array:
    return jax.ops.segment_sum(values, rows.of_cell, count)


def log_mean(counts: jax.Array, rows: Rows, count: int) -> jax.Array:
    """log E[p]."""
    concentration = rows.prior + counts
    return jnp.log(concentration) - jnp.log(_row_sums(concentration, rows, count))[rows.of_cell]


def mean_log(counts: jax.Array, rows: Rows, count: int) -> jax.Array:
    """E[log p]."""
    concentration = rows.prior + counts
    return digamma(concentration) - digamma(_row_sums(concentration, rows, count))[rows.of_cell]


def divergence(counts: jax.Array, logs: jax.Array, rows: Rows, count: int) -> jax.Array:
    """KL from the prior, given `logs`, the `mean_log` of the same counts."""
    prior_sums = _row_sums(rows.prior, rows, count)
    by_row = log_gamma(prior_sums + _row_sums(counts, rows, count)) - log_gamma(prior_sums)
    by_cell = counts * logs - log_gamma(rows.prior + counts) + log_gamma(rows.prior)
    return (by_row + _row_sums(by_cell, rows, count)).sum()


def _attempt(key: jax.Array, shape: jax.Array) -> jax.Array:
    """One try at logs of Gamma(shape) draws, by Marsaglia and Tsang (2000); NaN if rejected."""
    normal_key, exponential_key = jax.random.split(key)
    d = shape + 2 / 3  # drawing Gamma(shape + 1) first serves small shapes too
    x = jax.random.normal(normal_key, d.shape, d.dtype)
    log_v = 3 * jnp.log1p(x / jnp.sqrt(9 * d))  # NaN, and so rejected, where v <= 0
    bound = jnp.minimum(x**2 / 2 + d * (log_v - jnp.expm1(log_v)), 0)
    # An exponential has no memory: what it has to spare is the fresh one that takes away the 1.
    spare = jax.random.exponential(exponential_key, d.shape, d.dtype) + bound
    return jnp.where(spare >= 0, jnp.log(d) + log_v - spare / shape, jnp.nan)


def log_gamma_draw(key: jax.Array, shape: jax.Array) -> jax.Array:
    """Logs of Gamma(shape) draws. `jax.random.loggamma` takes the entries one by one on a CPU."""
    shape = jnp.maximum(shape, 1e-30)  # keeps the logs finite

    def rejected(logs: jax.Array) -> jax.Array:
        return jnp.isnan(logs) & jnp.isfinite(shape)

    def retry(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        # Under 5% are rejected, so four more tries at those nearly always finish the job.
        (key, now), logs = jax.random.split(state[0]), state[1]
        (at,) = jnp.nonzero(rejected(logs), size=len(shape) // 20 + 1, fill_value=len(shape))
        return key, logs.at[at].set(reduce(_first, _attempt(now, jnp.tile(shape[at], (4, 1)))))

    key, now = jax.random.split(key)
    start = key, _attempt(now, shape)
    return jax.lax.while_loop(lambda state: rejected(state[1]).any(), retry, start)[1]


def _first(draws: jax.Array, later: jax.Array) -> jax.Array:
    return jnp.where(jnp.isnan(draws), later, draws)


def log_draw(key: jax.Array, counts: jax.Array, rows: Rows, count: int) -> jax.Array:
    """log p, for one draw of p."""
    logs = log_gamma_draw(key, rows.prior + counts)
    logs -= jax.ops.segment_max(logs, rows.of_cell, count)[rows.of_cell]
    return logs - jnp.log(_row_sums(jnp.exp(logs), rows, count))[rows.of_cell]
