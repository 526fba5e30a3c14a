"""Posts replicated from the prior or the posterior, and how they compare with the real ones."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from itertools import chain

import jax
import numpy as np
import pandas as pd
from scipy.special import entr

from uem.data.posts import Posts
from uem.model.layout import Layout
from uem.model.programs import program_for
from uem.model.running import generated_rows, run_forward, shape_of
from uem.model.tables import to_tables


def replicates(layout: Layout, log_draws: np.ndarray, posts: Posts) -> Iterator[Posts]:
    """For each draw, posts of the same lengths as `posts`, and with the same times missing."""
    spec = layout.spec
    spec.require_dense("Replicating posts")
    # The programs pad posts to the longest, so long ones are made apart from the rest.
    band = np.log2(np.maximum(posts.lengths, 1)) // 4
    parts = [posts.select(band == each) for each in np.unique(band)]
    shapes = [shape_of(part.lengths, part.time >= 0) for part in parts]
    for number, log_cells in enumerate(log_draws.reshape(-1, layout.size)):
        tables, made = to_tables(layout, np.exp(log_cells)), []
        keys = jax.random.split(jax.random.key(number), len(parts))
        for part, shape, key in zip(parts, shapes, keys, strict=True):
            sites = run_forward(program_for(spec), spec, shape, tables, key)
            made.append(replace(part, **generated_rows(sites, shape)))
        yield reduce(Posts.joined, made)


def as_weighted(posts: Posts) -> Posts:
    """A sample of the posts in proportion to their weights, which is what a fit describes."""
    return posts.select(
        np.random.default_rng(0).random(len(posts)) < posts.weight / posts.weight.max()
    )


def _entropy(*fields: np.ndarray) -> float:
    """Of the fields together, in bits."""
    key = fields[0] if len(fields) == 1 else fields[0].astype(np.int64) << 32 | fields[1]
    ordered = np.sort(key)
    counts = np.diff(np.flatnonzero(np.diff(ordered, prepend=-1, append=-1)))
    return float(entr(counts / max(len(key), 1)).sum() / np.log(2))


def _information(posts: Posts, first: str, second: str) -> float:
    a, b = (posts.rows(field, by_token=second == "activity") for field in (first, second))
    a, b = a[(known := (a >= 0) & (b >= 0))], b[known]
    return _entropy(a) + _entropy(b) - _entropy(a, b)


STATISTICS: dict[str, Callable[[Posts], float]] = {
    "posts a visit": lambda posts: len(posts) / (posts.visit.max() + 1),
    "share of the busiest place": lambda posts: np.bincount(posts.place).max() / len(posts),
    "entropy of words": lambda posts: _entropy(posts.activity),
    "user-place information": lambda posts: _information(posts, "user", "place"),
    "place-time information": lambda posts: _information(posts, "place", "time"),
    "place-word information": lambda posts: _information(posts, "place", "activity"),
    "time-word information": lambda posts: _information(posts, "time", "activity"),
}


def check(layout: Layout, log_draws: np.ndarray, posts: Posts) -> pd.DataFrame:
    """Each statistic, and its mean and central 95% range over the replicates; entropies in bits."""
    posts = as_weighted(posts)
    observed, *replicated = (
        [statistic(each) for statistic in STATISTICS.values()]
        for each in chain([posts], replicates(layout, log_draws, posts))
    )
    low, high = np.quantile(replicated, [0.025, 0.975], axis=0)
    columns = {
        "observed": observed,
        "replicated": np.mean(replicated, axis=0),
        "low": low,
        "high": high,
    }
    return pd.DataFrame(columns, pd.Index(STATISTICS, name="statistic"))
