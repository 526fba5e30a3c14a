"""Posts packed for the likelihood: in blocks of equal shape, which devices share between them.

A stay is all the posts of one user at one place in one slot. Only their words tell them apart, so
everything else is worked out once for the stay. No stay is split between blocks.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy.sparse import csr_array

from recbase.devices import ONE_DEVICE, Devices
from recbase.padding import pad, roomy_size, stack_padded
from recbase.sparse import Sparse
from uem.data.posts import Posts
from uem.model.layout import Layout


class Block(NamedTuple):
    """Padding has no weight."""

    user: Any  # [stays]; here and below, -1 if missing
    place: Any
    time: Any
    post: Any  # [posts], its row among those given
    stay: Any
    weight: Any
    has_words: Any
    stay_and_words: Sparse  # [posts, stays + words]
    token_post: Any  # [tokens]
    token_cell: Any  # [sources, tokens], within each source's table
    shares: Any  # [sources, posts]: the log of its words' shares of cells that are not their own


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Blocks:
    stack: Block  # every array has the blocks as its first axis
    devices: Devices = field(metadata={"static": True})

    @classmethod
    def of(cls, posts: Posts, layout: Layout, devices: Devices = ONE_DEVICE) -> "Blocks":
        order, stay = _stays(posts)
        tokens = np.append(0, np.cumsum(posts.lengths[order]))
        work = (tokens[1:] + 3 * np.arange(1, len(posts) + 1)) * layout.spec.groups
        most = _block_work(work[-1], layout, devices)
        count = -(-work[-1] // (most * devices.count)) * devices.count
        first_stays = stay[np.searchsorted(work, work[-1] * np.arange(count) // count)]
        ends = np.append(np.searchsorted(stay, first_stays), len(posts))
        bounds = ends, np.append(first_stays, stay[-1] + 1), tokens[ends]
        sizes = [roomy_size(np.diff(each).max()) for each in bounds]
        made = [
            _block(posts, layout, order[a:b], stay[a:b] - first, *sizes)
            for first, (a, b) in zip(first_stays, pairwise(ends), strict=True)
        ]
        return cls(devices.split(jax.tree.map(lambda *parts: stack_padded(parts), *made)), devices)

    def in_post_order(self, values: jax.Array) -> np.ndarray:
        """[blocks, posts in a block, ...] as [posts, ...]."""
        post = np.asarray(self.stack.post)
        ordered = np.empty((post.max() + 2, *values.shape[2:]), values.dtype)
        ordered[post] = values
        return ordered[:-1]


def _block_work(whole: int, layout: Layout, devices: Devices) -> int:
    """Small blocks save memory and rounding, but each block also visits every cell.

    On a CPU two halves beat one block, into whose every lookup XLA copies the cells' own maths.
    """
    most = max(2**23 if devices.are_cpus else 2**26, 16 * layout.size)
    return min(most, max(whole // 2 + 1, 2**18)) if devices.are_cpus else most


def _stays(posts: Posts) -> tuple[np.ndarray, np.ndarray]:
    """The posts in order of their stays, and each one's stay."""
    rows = posts.place, posts.user + 1, posts.time + 1
    keys = np.ravel_multi_index(rows, [int(row.max()) + 1 for row in rows])
    order = np.argsort(keys, kind="stable")
    return order, np.cumsum(np.diff(keys[order], prepend=-1) > 0, dtype=np.int32) - 1


def _block(
    posts: Posts,
    layout: Layout,
    rows: np.ndarray,
    stay: np.ndarray,
    height: int,
    stays: int,
    width: int,
) -> Block:
    """The posts in `rows`, padded to `height` posts, so many `stays`, and `width` tokens."""
    lengths, firsts = posts.lengths[rows], rows[np.diff(stay, prepend=-1) > 0]
    token_post = np.repeat(np.arange(len(rows), dtype=np.int32), lengths)
    starts = np.cumsum(lengths) - lengths
    word = posts.activity[(posts.starts[rows] - starts)[token_post] + np.arange(len(token_post))]
    columns = np.insert(stays + word, starts, stay)
    entries = np.ones(len(columns), np.float32), columns, np.append(0, np.cumsum(lengths + 1))
    stay_and_words = csr_array(entries, (len(rows), stays + layout.spec.words))
    stay_and_words.resize(height, stay_and_words.shape[1])
    cells = np.zeros((len(layout.spec.sources), width), np.int32)
    shares = np.zeros((len(cells), height), np.float32)
    for at, source in enumerate(layout.spec.sources):
        cell = layout.cell(source, np.maximum(posts.rows(source)[rows], 0)[token_post], word)
        cells[at, : len(cell)] = cell
        shares[at] = np.bincount(token_post, np.log(layout.share(source, cell, word)), height)
    return Block(
        user=pad(posts.user[firsts], stays),
        place=pad(posts.place[firsts], stays),
        time=pad(posts.time[firsts], stays),
        post=pad(rows.astype(np.int32), height, fill=-1),
        stay=pad(stay, height),
        weight=pad(posts.weight[rows], height),
        has_words=pad(lengths > 0, height),
        stay_and_words=Sparse.on_host(stay_and_words, height + width),
        token_post=pad(token_post, width, fill=height),
        token_cell=cells,
        shares=shares,
    )
