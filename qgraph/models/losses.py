"""What training minimises: a ranking loss on final vectors, and a penalty on the tables."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp

from qgraph.models.sampling import Batch
from recbase.devices import Devices

GROUP = 256  # triples that share their negatives under the softmax loss

# Vectors of users, seen items and unseen items [GROUP, width], to a loss for each triple.
TripleLoss = Callable[[jax.Array, jax.Array, jax.Array], jax.Array]


def bpr(user: jax.Array, seen: jax.Array, unseen: jax.Array) -> jax.Array:
    """softplus(score(unseen) - score(seen)), which unlike log(sigmoid) never gives NaN."""
    return jax.nn.softplus(jnp.einsum("bd,bd->b", user, unseen - seen))


def softmax(user: jax.Array, seen: jax.Array, unseen: jax.Array) -> jax.Array:
    """Cross-entropy of the seen item against all the negatives of its group of triples."""
    own = jnp.einsum("bd,bd->b", user, seen)
    return jax.nn.softplus(jax.nn.logsumexp(user @ unseen.T, axis=1) - own)


LOSSES: dict[str, TripleLoss] = {"bpr": bpr, "softmax": softmax}


def _value_and_gradient(
    loss: TripleLoss, devices: Devices, vectors: jax.Array, batch: Batch
) -> tuple[jax.Array, jax.Array]:
    # Rows are sorted by user; striding gives each group many users' negatives, and little padding.
    nodes = batch.nodes.reshape(3, GROUP, -1).transpose(2, 0, 1)
    weight = batch.weight.reshape(GROUP, -1).T
    spare = 0, -len(weight) % devices.count
    nodes, weight = jnp.pad(nodes, (spare, (0, 0), (0, 0))), jnp.pad(weight, (spare, (0, 0)))

    @jax.value_and_grad
    def of_group(rows: jax.Array, weight: jax.Array) -> jax.Array:
        return loss(*rows) @ weight

    def of_groups(groups: tuple[jax.Array, ...], vectors: jax.Array) -> tuple[jax.Array, jax.Array]:
        def add(total: jax.Array, some: list[jax.Array]) -> tuple[jax.Array, jax.Array]:
            nodes, weight = some
            values, gradients = jax.vmap(of_group)(vectors[nodes], weight)
            return total.at[nodes].add(gradients), values.sum()

        # A CPU is three times quicker a group at a time, in cache; an accelerator takes them all.
        turns = [part[:, None] if devices.are_cpus else part[None] for part in groups]
        gradient, values = jax.lax.scan(add, jnp.zeros_like(vectors), turns)
        return values.sum(), gradient

    return devices.summed(of_groups, (nodes, weight), vectors)


@partial(jax.custom_vjp, nondiff_argnums=(0, 1))
def ranking_loss(loss: TripleLoss, devices: Devices, vectors: jax.Array, batch: Batch) -> jax.Array:
    """The batch mean of `loss`, for final vectors [nodes, width]."""
    return _value_and_gradient(loss, devices, vectors, batch)[0]


ranking_loss.defvjp(_value_and_gradient, lambda _, __, gradient, scale: (scale * gradient, None))


def penalty(tables: tuple[jax.Array, ...], strengths: jax.Array, batch: Batch) -> jax.Array:
    """Each table's strength times the batch mean of half a triple's three squared lengths."""
    uses = jnp.zeros(len(tables[0]), jnp.float32).at[batch.nodes].add(batch.weight[None, :])
    lengths = jnp.stack([jnp.einsum("nd,nd->n", table, table) for table in tables])
    return strengths @ lengths @ uses / 2
