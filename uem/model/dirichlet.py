"""Dirichlet distributions over all the rows of a flat vector at once, in log space.

Each function takes `counts` [cells]; the distribution's concentration is the prior plus those.
"""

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


def log_gamma_draw(key: jax.Array, shape: jax.Array) -> jax.Array:
    """Logs of Gamma(shape) draws, by Marsaglia and Tsang (2000), on the whole vector at once.

    `jax.random.loggamma` loops over the entries one by one on a CPU.
    """
    boost_key, key = jax.random.split(key)
    d = shape + 2 / 3  # drawing Gamma(shape + 1) first serves small shapes too

    def attempt(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        key, logs = state
        key, normal_key, uniform_key = jax.random.split(key, 3)
        x = jax.random.normal(normal_key, d.shape, d.dtype)
        log_v = 3 * jnp.log1p(x / jnp.sqrt(9 * d))  # NaN, and so rejected, where v <= 0
        bound = x**2 / 2 + d * (log_v - jnp.expm1(log_v))
        accepted = -jax.random.exponential(uniform_key, d.shape, d.dtype) < bound
        return key, jnp.where(jnp.isnan(logs) & accepted, log_v, logs)

    def unfinished(state: tuple[jax.Array, jax.Array]) -> jax.Array:
        return (jnp.isnan(state[1]) & jnp.isfinite(d)).any()

    log_v = jax.lax.while_loop(unfinished, attempt, (key, jnp.full_like(d, jnp.nan)))[1]
    return jnp.log(d) + log_v - jax.random.exponential(boost_key, d.shape, d.dtype) / shape


def log_draw(key: jax.Array, counts: jax.Array, rows: Rows, count: int) -> jax.Array:
    """log p, for one draw of p."""
    logs = log_gamma_draw(key, rows.prior + counts)
    logs -= jax.ops.segment_max(logs, rows.of_cell, count)[rows.of_cell]
    return logs - jnp.log(_row_sums(jnp.exp(logs), rows, count))[rows.of_cell]
