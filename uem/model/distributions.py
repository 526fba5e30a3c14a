"""Categorical distributions that read only the entries they need.

`Categorical(table[row])` copies a whole row for each post. With the group enumerated, that is
posts x groups x vocabulary numbers.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from numpyro.distributions import Distribution, constraints


class Row(Distribution):
    """Categorical(table[row])."""

    pytree_data_fields = ("table", "row")
    support: Any = constraints.nonnegative_integer

    def __init__(self, table: jax.Array, row: jax.Array) -> None:
        self.table, self.row = jnp.asarray(table), row
        super().__init__(jnp.shape(row))

    def log_prob(self, value: Any) -> jax.Array:
        return jnp.log(jnp.maximum(self.table[self.row, value], jnp.finfo(self.table.dtype).tiny))

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> jax.Array:
        cumulative, size = jnp.cumsum(self.table, axis=1), self.table.shape[1]
        level = jax.random.uniform(key, sample_shape + self.batch_shape) * cumulative[self.row, -1]
        value = jnp.zeros(level.shape, jnp.int32)
        for bit in reversed(range(size.bit_length())):  # bisection
            ahead = jnp.minimum(value + 2**bit, size - 1)
            value = jnp.where(cumulative[self.row, ahead - 1] <= level, ahead, value)
        return value


class OneOf(Distribution):
    """The distribution `options[index]`."""

    pytree_data_fields = ("options", "index")
    support: Any = constraints.nonnegative_integer

    def __init__(self, options: Sequence[Distribution], index: jax.Array) -> None:
        self.options, self.index = tuple(options), index
        super().__init__(jnp.broadcast_shapes(jnp.shape(index), *(o.batch_shape for o in options)))

    def _pick(self, values: list[Any]) -> jax.Array:
        picked = values[0]
        for position, value in enumerate(values[1:], 1):
            picked = jnp.where(self.index == position, value, picked)
        return picked

    def log_prob(self, value: Any) -> jax.Array:
        return self._pick([option.log_prob(value) for option in self.options])

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> jax.Array:
        options = [option.expand(self.batch_shape) for option in self.options]
        return self._pick([option.sample(key, sample_shape) for option in options])
