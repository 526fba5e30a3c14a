"""log p(post), with the group and the switch summed out, and the counts that follow from it.

The gradient of the log-likelihood with respect to the log cells is the expected number of uses of
each cell. So this one function serves coordinate ascent, Gibbs sampling and held-out scoring.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from recbase.ranking import padded_size
from uem.data.posts import Posts
from uem.model.layout import Layout, Shapes
from uem.model.spec import GROUP_TABLES, SOURCE_TABLES

IMPOSSIBLE = -1e30  # finite, so that differences are never NaN


def _block_work(layout: Layout) -> int:
    """A CPU is quickest on blocks that fit its cache, but each block also visits every cell."""
    return max(2**19 if jax.default_backend() == "cpu" else 2**28, 4 * layout.size)


def _roomy(size: int) -> int:
    """Small sizes are rounded up, so that each new visitor's history needs no compiling."""
    return padded_size(size, least=128) if size <= 1024 else size


class Blocks(NamedTuple):
    """Posts on the device. Post d is in block d % blocks, and padding has no weight."""

    user: jax.Array  # [blocks, posts]; here and below, -1 if missing
    place: jax.Array
    time: jax.Array
    weight: jax.Array
    has_words: jax.Array
    token_post: jax.Array  # [blocks, tokens], within the block
    token_word: jax.Array
    token_cell: jax.Array  # [blocks, sources, tokens], within each source's table
    token_share: jax.Array  # likewise: the log of the word's share of that cell, 0 if it is its own

    @classmethod
    def of(cls, posts: Posts, layout: Layout) -> "Blocks":
        work = (len(posts.activity) + 3 * len(posts)) * layout.spec.groups
        count = min(-(-work // _block_work(layout)), len(posts))
        height = _roomy(-(-len(posts) // count))

        def dealt(values: np.ndarray) -> np.ndarray:
            return np.pad(values, (0, count * height - len(values))).reshape(height, count).T

        lengths = dealt(posts.lengths)
        ends, width = lengths.cumsum(axis=1), _roomy(int(lengths.sum(axis=1).max()))
        block_starts = (np.arange(count)[:, None] * width + ends - lengths).T.ravel()[: len(posts)]
        spot = (block_starts - posts.starts)[posts.token_post] + np.arange(len(posts.activity))

        def tokens(values: np.ndarray, padding: int = 0, dtype: str = "i4") -> np.ndarray:
            placed = np.full(count * width, padding, dtype)
            placed[spot] = values
            return placed.reshape(count, width)

        cells = np.empty((count, len(layout.spec.sources), width), np.int32)
        shares, centre = np.empty(cells.shape, np.float32), layout.spec.centre("activity")
        for at, field in enumerate(layout.spec.sources):
            row = np.maximum(posts.rows(field, by_token=True), 0)
            cells[:, at] = tokens(cell := layout.cell(field, row, posts.activity))
            share = np.log(centre)[posts.activity] - np.log(layout.cell_mass(field))[cell]
            shares[:, at] = tokens(share, dtype="f4")
        by_post = posts.user, posts.place, posts.time, posts.weight, posts.lengths > 0
        by_token = tokens(posts.token_post // count, height), tokens(posts.activity), cells, shares
        return cls(*jax.device_put((*map(dealt, by_post), *by_token)))


def in_post_order(values: jax.Array, posts: int) -> np.ndarray:
    """[blocks, posts in a block, ...] as [posts, ...]."""
    return np.asarray(values).swapaxes(0, 1).reshape(-1, *values.shape[2:])[:posts]


def _either(a: jax.Array, b: jax.Array, uniform: jax.Array | None) -> jax.Array:
    """log(e^a + e^b). With `uniform`, its gradient goes wholly to one side, drawn by its share."""
    if uniform is None:
        return jnp.logaddexp(a, b)
    picked = jnp.where(uniform < jax.nn.sigmoid(a - b), a, b)
    return jax.lax.stop_gradient(jnp.logaddexp(a, b)) + (picked - jax.lax.stop_gradient(picked))


def _any_group(terms: jax.Array, key: jax.Array | None) -> jax.Array:
    """As `_either`, over the groups of `terms` [posts, groups]."""
    fixed = jax.lax.stop_gradient(terms)
    top = fixed.max(axis=1, keepdims=True)
    shares = jnp.exp(fixed - top)
    total = shares @ jnp.ones(terms.shape[1])
    if key is None:
        uses = shares / total[:, None]
    else:
        running = jnp.cumsum(shares, axis=1)
        level = jax.random.uniform(key, (len(terms), 1)) * running[:, -1:]
        uses = jax.nn.one_hot((running[:, :-1] <= level).sum(axis=1), terms.shape[1])
    return top[:, 0] + jnp.log(total) + jnp.einsum("dg,dg->d", uses, terms - fixed)


def group_terms(
    log_cells: jax.Array, block: Blocks, shapes: Shapes, key: jax.Array | None = None
) -> jax.Array:
    """log p(post, group) [posts, groups] for one block, with the switch summed out."""
    tables, posts = shapes.split(log_cells), len(block.user)
    terms = tables["theta"]
    for field in ("user", "place", "time"):
        row, table = getattr(block, field), tables[GROUP_TABLES[field]]
        if field == "time" and shapes.calendar == "user":
            terms += jnp.where((row >= 0) & (block.user >= 0), table[row, block.user], 0)[:, None]
        else:
            terms += jnp.where(row[:, None] >= 0, table[row], 0)

    def by_post(values: jax.Array) -> jax.Array:
        return jax.ops.segment_sum(values, block.token_post, posts, indices_are_sorted=True)

    # For each source, the group last: log p(switch, words) [posts, 1 or groups]
    sources = zip(shapes.sources, block.token_cell, block.token_share, strict=True)
    words = [
        (tables[SOURCE_TABLES[field]][cell] + share)[:, None] for field, cell, share in sources
    ]
    words.append(tables["sigma"][block.token_word])
    switches = _log_switch(tables, block, shapes.sources)
    options = [switch + by_post(word) for switch, word in zip(switches, words, strict=True)]
    # Only one group's switch will count, so all the groups can share their random numbers.
    shape = len(options), posts, 1
    uniforms = iter([None] * len(options) if key is None else jax.random.uniform(key, shape))
    said = reduce(lambda a, b: _either(a, b, next(uniforms)), options)
    return terms + jnp.where(block.has_words[:, None], said, 0)


def _log_switch(tables: dict, block: Blocks, sources: tuple[str, ...]) -> list[jax.Array]:
    rest = tables["eta_rest"][block.place]
    if "time" not in sources:
        return jnp.hsplit(rest, rest.shape[1])
    undated = jnp.array([IMPOSSIBLE, 0])
    time_or_not = jnp.where(block.time[:, None] >= 0, tables["eta_time"][block.place], undated)
    switches = jnp.hsplit(rest + time_or_not[:, 1:], rest.shape[1])
    switches.insert(sources.index("time"), time_or_not[:, :1])
    return switches


def log_likelihood(
    log_cells: jax.Array, block: Blocks, shapes: Shapes, key: jax.Array | None = None
) -> jax.Array:
    """log p(post) [posts] for one block. A `key` changes only the gradient, to sampled counts."""
    switch_key, group_key = (None, None) if key is None else jax.random.split(key)
    return _any_group(group_terms(log_cells, block, shapes, switch_key), group_key)


@partial(jax.jit, static_argnames=("function", "shapes"))
def over_blocks(
    function: Callable[..., jax.Array], log_cells: jax.Array, blocks: Blocks, shapes: Shapes
) -> jax.Array:
    return jax.lax.map(lambda block: function(log_cells, block, shapes), blocks)


def count_uses(
    log_cells: jax.Array, blocks: Blocks, shapes: Shapes, key: jax.Array | None = None
) -> tuple[jax.Array, jax.Array]:
    """The weighted log-likelihood, and each cell's uses: expected, or with a `key` sampled."""

    def add(counts: jax.Array, numbered: tuple[jax.Array, Blocks]) -> tuple[jax.Array, jax.Array]:
        number, block = numbered
        block_key = None if key is None else jax.random.fold_in(key, number)
        values, pull = jax.vjp(
            lambda logs: log_likelihood(logs, block, shapes, block_key), log_cells
        )
        return counts + pull(block.weight.astype(values.dtype))[0], (values * block.weight).sum()

    numbers = jnp.arange(len(blocks.user))
    counts, totals = jax.lax.scan(add, jnp.zeros_like(log_cells), (numbers, blocks))
    return totals.sum(), counts
