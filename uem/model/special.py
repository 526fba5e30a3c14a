"""digamma and log-gamma of positive numbers, by recurrence and Stirling's series.

JAX's own allow for negative arguments too, at several times the cost.
"""

import math

import jax
import jax.numpy as jnp

SHIFT = 4  # from here on, the series below are exact to float32


def digamma(x: jax.Array) -> jax.Array:
    inverse = 1 / (x + SHIFT)
    square = inverse**2
    series = square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))
    return jnp.log(x + SHIFT) - inverse / 2 - series - sum(1 / (x + step) for step in range(SHIFT))


def log_gamma(x: jax.Array) -> jax.Array:
    inverse = 1 / (x + SHIFT)
    square = inverse**2
    series = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))
    steps = math.prod((x + step) * inverse for step in range(SHIFT))
    constant = math.log(2 * math.pi) / 2 - SHIFT
    return (x - 0.5) * jnp.log(x + SHIFT) - x - jnp.log(steps) + series + constant
