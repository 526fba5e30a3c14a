"""What every method of inference is given."""

from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np

from recbase.errors import require_count, require_positive
from uem.data.posts import Posts
from uem.model.layout import Layout, Rows
from uem.model.likelihood import Blocks


@dataclass(frozen=True)
class Effort:
    """How long a method works. docs/uem.md gives each method's defaults."""

    runs: int
    steps: int
    warmup: int
    tolerance: float = 1e-4  # nats a post, for variational methods
    batch_size: int = 2048  # for svi
    seed: int = 0
    progress: bool = True

    def __post_init__(self) -> None:
        require_count("restarts or chains", self.runs, most=1000)
        require_count("steps or draws", self.steps)
        require_count("warmup", self.warmup, least=0)
        require_positive("tolerance", self.tolerance, or_zero=True)
        require_count("batch_size", self.batch_size)
        require_count("seed", self.seed, least=0)

    def random(self, run: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, run])

    def key(self, run: int) -> jax.Array:
        return jax.random.fold_in(jax.random.key(self.seed), run)


@dataclass(frozen=True, eq=False)
class Problem:
    posts: Posts
    layout: Layout

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks.of(self.posts, self.layout)

    @cached_property
    def rows(self) -> Rows:
        return jax.device_put(self.layout.rows)

    @cached_property
    def total_weight(self) -> float:
        return float(self.posts.weight.sum(dtype=float))
