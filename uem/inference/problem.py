"""What every method of inference is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np

from recbase.devices import ONE_DEVICE, Devices
from recbase.errors import InputError, require_choice, require_count, require_positive
from uem.data.posts import FIELDS, Posts
from uem.model.blocks import Blocks
from uem.model.layout import Layout, Rows
from uem.model.spec import VARIANTS, Prior, Spec

MAX_GROUP_CELLS = 2**28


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


def _commonness(posts: Posts, field: str) -> np.ndarray:
    weights = posts.rows("weight", by_token=field == "activity")
    counts = np.bincount(posts.rows(field) + 1, weights, posts.size(field) + 1)[1:] + 0.5
    return counts / counts.mean()


@dataclass(frozen=True, eq=False)
class Problem:
    posts: Posts  # weighted
    spec: Spec
    dense: bool = False  # whether every (row, word) pair has a cell of its own
    devices: Devices = ONE_DEVICE

    @classmethod
    def of(
        cls,
        posts: Posts,
        model: str,
        groups: int,
        concentration: float | Mapping[str, float],
        burst: float,
        calendar: str = "group",
        centred: bool = False,
        dense: bool = False,
        devices: Devices = ONE_DEVICE,
    ) -> "Problem":
        require_choice("model", model, VARIANTS)
        require_choice("calendar", calendar, ("group", "user"))
        require_count("groups", groups, most=min(1000, MAX_GROUP_CELLS // sum(posts.shape)))
        require_positive("burst", burst, or_zero=True)
        if burst > 1:
            raise InputError(
                f"burst runs from 0, for a post, to 1, for a visit as the unit; not {burst}."
            )
        posts = posts.with_burst_weights(burst) if burst else posts
        centres = {field: _commonness(posts, field) for field in FIELDS[1:]} if centred else None
        sizes = int(groups), *posts.shape
        sources = tuple(field for field in VARIANTS[model] if (posts.rows(field) >= 0).any())
        return cls(
            posts, Spec(*sizes, sources, Prior.of(concentration), calendar, centres), dense, devices
        )

    @cached_property
    def layout(self) -> Layout:
        if self.dense:
            self.spec.require_dense("NUTS, or a changed program,")
        return Layout.of(self.spec, self.posts, self.dense)

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks.of(self.posts, self.layout, self.devices)

    @cached_property
    def rows(self) -> Rows:
        return self.devices.copy(self.layout.rows)

    @cached_property
    def total_weight(self) -> float:
        return float(self.posts.weight.sum(dtype=float))
