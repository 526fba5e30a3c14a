"""From trainable tables to final vectors: propagation over a list of operators, and NGCF."""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from recbase.dense import exact_product
from recbase.sparse import Sparse


class LayerMean(NamedTuple):
    """The mean of a dense operator's powers, worked out once so that a step takes one product."""

    matrix: jax.Array

    @classmethod
    def of(cls, operator: np.ndarray, layers: int) -> "LayerMean":
        dense = jnp.asarray(operator, jnp.float32)
        total = dense if layers else jnp.zeros_like(dense)
        for _ in range(layers - 1):
            total = _one_layer_more(dense, total)
        return cls(_with_layer_zero(total, layers))


_one_layer_more = jax.jit(lambda dense, total: dense + exact_product(dense, total))
_with_layer_zero = jax.jit(
    lambda total, layers: (total + jnp.eye(len(total), dtype=total.dtype)) / (layers + 1)
)

Operator = Sparse | LayerMean | None


class Layer(NamedTuple):
    sum_weights: jax.Array  # W1 [width, width]
    product_weights: jax.Array  # W2 [width, width]
    bias: jax.Array  # b1 + b2 [width]


class Parameters(NamedTuple):
    tables: tuple[jax.Array, ...]  # [nodes, width] each
    layers: tuple[Layer, ...] = ()


def _tables(key: jax.Array, count: int, nodes: int, width: int) -> tuple[jax.Array, ...]:
    return tuple(0.01 * jax.random.normal(key, (count, nodes, width), jnp.float32))


def unit_rows(table: jax.Array) -> jax.Array:
    return table * jax.lax.rsqrt(jnp.einsum("nd,nd->n", table, table) + 1e-12)[:, None]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Propagation:
    """A table for each operator X; the result is the sum of their means of X^k E, k = 0..layers.

    BPR has the operators (None,), LightGCN (A,), Model 1 (A_Q,) and Model 2 (A, A_Q).
    """

    operators: tuple[Operator, ...]
    layers: int = field(metadata={"static": True})
    position: jax.Array | None = (
        None  # [nodes], each one's row in the tables, if they are reordered
    )

    def initial(self, key: jax.Array, nodes: int, width: int) -> Parameters:
        return Parameters(_tables(key, len(self.operators), nodes, width))

    def __call__(self, parameters: Parameters, key: jax.Array | None = None) -> jax.Array:
        first, *rest = map(self._layer_mean, self.operators, parameters.tables)
        return sum(rest, first)

    def _layer_mean(self, operator: Operator, table: jax.Array) -> jax.Array:
        if operator is None:
            return table
        if isinstance(operator, LayerMean):
            return operator.matrix @ table
        return operator.power_sum(table, self.layers) / (self.layers + 1)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Ngcf:
    """Neural graph collaborative filtering (Wang et al. 2019). A `key` turns dropout on."""

    adjacency: Sparse
    layers: int = field(metadata={"static": True})
    dropout: float = field(metadata={"static": True})
    position: jax.Array | None = None

    def initial(self, key: jax.Array, nodes: int, width: int) -> Parameters:
        table_key, layer_key = jax.random.split(key)
        shape = self.layers, 2, width, width
        weights = jax.random.normal(layer_key, shape, jnp.float32) / width**0.5
        layers = tuple(Layer(w1, w2, jnp.zeros(width, jnp.float32)) for w1, w2 in weights)
        return Parameters(_tables(table_key, 1, nodes, width), layers)

    def __call__(self, parameters: Parameters, key: jax.Array | None = None) -> jax.Array:
        outputs = list(parameters.tables)
        for depth, layer in enumerate(parameters.layers):
            own = outputs[-1]
            heard = self.adjacency @ own
            mixed = (own + heard) @ layer.sum_weights + (own * heard) @ layer.product_weights
            active = jax.nn.leaky_relu(mixed + layer.bias, 0.2)
            if key is not None and self.dropout:
                # No rescaling: rows go to unit length next.
                layer_key = jax.random.fold_in(key, depth)
                active *= jax.random.bernoulli(layer_key, 1 - self.dropout, active.shape)
            outputs.append(unit_rows(active))
        return jnp.concatenate(outputs, axis=1)


Network = Propagation | Ngcf


def table_rows(network: Network, nodes: jax.Array) -> jax.Array:
    return nodes if network.position is None else network.position[nodes]
