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
    groups = [part.reshape(GROUP, -1).T for part in (*batch.nodes, batch.weight)]
    # A CPU is several times quicker on what fits its cache; an accelerator takes all at once.
    share = -(-len(groups[0]) // devices.count)
    at_once = min(share, 4) if devices.are_cpus else share
    spare = -len(groups[0]) % (at_once * devices.count)
    turns = [jnp.pad(part, ((0, spare), (0, 0))).reshape(-1, at_once, GROUP) for part in groups]

    @jax.value_and_grad
    def of_rows(rows: list[jax.Array], weight: jax.Array) -> jax.Array:
        return (jax.vmap(loss)(*rows) * weight).sum()

    def of_turns(turns: list[jax.Array], vectors: jax.Array) -> tuple[jax.Array, jax.Array]:
        def add(total: jax.Array, turn: list[jax.Array]) -> tuple[jax.Array, jax.Array]:
            *triple, weight = turn
            value, gradients = of_rows([vectors[nodes] for nodes in triple], weight)
            for nodes, gradient in zip(triple, gradients, strict=True):
                total = total.at[nodes].add(gradient)
            return total, value

        gradient, values = jax.lax.scan(add, jnp.zeros_like(vectors), turns)
        return values.sum(), gradient

    return devices.summed(of_turns, turns, vectors)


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
