"""EASE (Steck 2019), a baseline in both packages."""

import jax
import jax.numpy as jnp

from recbase.dense import ridge_inverse

PENALTIES = [1.0, 3.0, 10.0, 25.0, 50.0, 100.0, 200.0, 400.0, 800.0, 1600.0, 3200.0, 1e4, 3e4]
MAX_ITEMS = 20_000


@jax.jit
def ease_weights(products: jax.Array, penalty: float) -> jax.Array:
    """From R'R, the B that minimises |R - RB|^2 + penalty |B|^2 with a zero diagonal."""
    inverse = ridge_inverse(products, penalty)
    return jnp.fill_diagonal(-inverse / jnp.diag(inverse), 0, inplace=False)
