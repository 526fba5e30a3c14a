"""log p(post), with the group and the switch summed out, and the counts that follow from it.

The gradient of the log-likelihood with respect to the log cells is the expected number of uses of
each cell. So this one function serves the variational methods, Gibbs sampling and held-out scores.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from uem.model.blocks import Block, Blocks
from uem.model.layout import Shapes
from uem.model.spec import GROUP_TABLES, SOURCE_TABLES

IMPOSSIBLE = -1e30  # finite, so that differences are never NaN
AS_GIVEN: dict[str, Any] = {"wrap_negative_indices": False}  # which saves a pass over the tokens


class Terms(NamedTuple):
    """The logs of a post's factors."""

    stay: jax.Array  # [stays, groups]: p(group, user, place, time)
    group_words: jax.Array  # [posts, groups]: that, times p(words | group)
    sources: list[jax.Array]  # [posts] each: p(switch is the source), times p(words | source)
    group: jax.Array  # [posts]: p(switch is the group)


def _terms(log_cells: jax.Array, block: Block, shapes: Shapes, bias: Any = 0.0) -> Terms:
    tables = shapes.split(log_cells)
    stay = tables["theta"] + bias
    for field in ("user", "place", "time"):
        row, table = getattr(block, field), tables[GROUP_TABLES[field]]
        if field == "time" and shapes.calendar == "user":
            stay += jnp.where((row >= 0) & (block.user >= 0), table[row, block.user], 0)[:, None]
        else:
            stay += jnp.where(row[:, None] >= 0, table[row], 0)
    switch = [row[block.stay] for row in _log_switch(tables, block, shapes.sources)]
    for at, source in enumerate(shapes.sources):
        logs = tables[SOURCE_TABLES[source]].at[block.token_cell[at]].get(**AS_GIVEN)
        switch[at] += block.shares[at].at[block.token_post].add(logs, **AS_GIVEN)
    # A post with no words draws no switch: all of it goes by way of the group, at no cost.
    *sources, group = switch
    return Terms(
        stay,
        block.stay_and_words @ jnp.vstack([stay, tables["sigma"]]),
        [jnp.where(block.has_words, source, IMPOSSIBLE) for source in sources],
        jnp.where(block.has_words, group, 0),
    )


def _log_switch(tables: dict, block: Block, sources: tuple[str, ...]) -> jax.Array:
    rest = tables["eta_rest"][block.place].T
    if "time" not in sources:
        return rest
    undated = jnp.array([[IMPOSSIBLE], [0]], rest.dtype)
    time, other = jnp.where(block.time >= 0, tables["eta_time"][block.place].T, undated)
    return jnp.insert(rest + other, sources.index("time"), time, axis=0)


def _any(terms: jax.Array, level: jax.Array | None, at: Any = slice(None)) -> jax.Array:
    """logsumexp over axis 0, of the columns `at`.

    With a uniform `level` for each, its gradient goes to one term, drawn by its share.
    """
    fixed = jax.lax.stop_gradient(terms)
    few = len(terms) <= 3  # a reduction over so short an axis is slower than its terms one by one
    top = reduce(jnp.maximum, fixed) if few else fixed.max(axis=0)
    shares = jnp.exp(fixed - top)
    total = reduce(jnp.add, shares) if few else shares.sum(axis=0)
    value = top + jnp.log(total)
    if level is None:
        return _with_gradient(value, terms, shares / total)[at]
    running = jnp.cumsum(shares, axis=0)[:, at]
    drawn = (running[:-1] <= level * running[-1]).sum(axis=0)
    uses = jax.nn.one_hot(drawn, len(terms), axis=0, dtype=terms.dtype)
    return _with_gradient(value[at], terms[:, at], uses)


@jax.custom_jvp
def _with_gradient(value: jax.Array, terms: jax.Array, uses: jax.Array) -> jax.Array:
    return value


_with_gradient.defjvp(lambda given, tangents: (given[0], (given[2] * tangents[1]).sum(axis=0)))


def log_likelihood(
    log_cells: jax.Array, block: Block, shapes: Shapes, key: Any = None, bias: Any = 0.0
) -> jax.Array:
    """log p(post) [posts] for one block. A `key` changes only the gradient, to sampled counts."""
    stay, group_words, sources, group = _terms(log_cells, block, shapes, bias)
    # Only one of a post's two draws of its group will count, so they can share a level.
    switch, level = (None, None) if key is None else jax.random.uniform(key, (2, len(group)))
    by_group = group + _any(group_words.T, level)
    if not shapes.sources:
        return by_group
    rest = _any(stay.T, level, block.stay)
    return _any(jnp.stack([*(source + rest for source in sources), by_group]), switch)


def group_terms(log_cells: jax.Array, block: Block, shapes: Shapes) -> jax.Array:
    """log p(post, group) [posts, groups] for one block, with the switch summed out."""
    stay, group_words, sources, group = _terms(log_cells, block, shapes)
    elsewhere = reduce(jnp.logaddexp, sources, jnp.full_like(group, -jnp.inf))
    return jnp.logaddexp(elsewhere[:, None] + stay[block.stay], group[:, None] + group_words)


@partial(jax.jit, static_argnames=("function", "shapes"))
def over_blocks(
    function: Callable[..., jax.Array], log_cells: jax.Array, blocks: Blocks, shapes: Shapes
) -> jax.Array:
    def of_stack(stack: Block, log_cells: jax.Array) -> jax.Array:
        return jax.lax.map(lambda block: function(log_cells, block, shapes), stack)

    return blocks.devices.apart(of_stack, blocks.stack, log_cells)


@partial(jax.jit, static_argnames="shapes")
def total_log_likelihood(log_cells: jax.Array, blocks: Blocks, shapes: Shapes) -> jax.Array:
    return (over_blocks(log_likelihood, log_cells, blocks, shapes) * blocks.stack.weight).sum()


class Uses(NamedTuple):
    total: jax.Array  # the weighted log-likelihood
    cells: jax.Array  # [cells]
    stays: jax.Array  # [blocks, stays, groups], each stay's share in those of the groups


def count_uses(
    log_cells: jax.Array, blocks: Blocks, shapes: Shapes, key: Any = None, bias: Any = None
) -> Uses:
    """Each cell's uses: expected, or with a `key` sampled. `bias` adds to the stays' terms."""
    count, stays = blocks.stack.user.shape
    bias = jnp.zeros((count, stays, shapes.groups), log_cells.dtype) if bias is None else bias
    keys = None if key is None else jax.random.split(key, count)

    def of_stack(own: tuple, log_cells: jax.Array) -> Uses:
        def add(counts: jax.Array, each: tuple) -> tuple[jax.Array, Any]:
            block, key, bias = each
            values, pull = jax.vjp(
                lambda logs, bias: log_likelihood(logs, block, shapes, key, bias), log_cells, bias
            )
            cells, stays = pull(block.weight)
            return counts + cells, ((values * block.weight).sum(), stays)

        counts, (totals, stays) = jax.lax.scan(add, jnp.zeros_like(log_cells), own)
        return Uses(totals, counts, stays)

    uses = blocks.devices.apart(of_stack, (blocks.stack, keys, bias), log_cells)
    total, cells = blocks.devices.summed(lambda own: (own.total.sum(), own.cells), uses)
    return Uses(total, cells, uses.stays)
