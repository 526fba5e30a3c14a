"""Posts from the generative programs, run forwards."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
import pandas as pd

from recbase.errors import InputError, require_choice, require_count
from recbase.tables.report import Report
from recbase.vocabulary import Vocabulary
from uem.data.posts import Posts
from uem.data.slots import SLOT_NAMES
from uem.model.programs import program_for
from uem.model.running import generated_rows, run_forward, shape_of
from uem.model.spec import VARIANTS, Prior, Spec

PLACES = [
    f"{side} {kind}"
    for side in ("Old", "North", "River", "Hill", "East")
    for kind in ("Temple", "Market", "Garden", "Museum", "Castle", "Harbour", "Park", "Quarter")
]
ACTIVITIES = (  # noqa: SIM905
    "strolling picnic shopping dining tea-ceremony cycling boating hiking bathing sketching "
    "photography praying birdwatching street-food concert theatre fireworks blossom-viewing "
    "leaf-viewing skating pottery cooking-class guided-tour antiques swimming fishing camping "
    "festival night-view coffee sake-tasting kimono meditation running reading stargazing aquarium "
    "gallery karaoke calligraphy"
).split()
DEFAULT_CONCENTRATION = {"theta": 10, "eta": 2} | dict.fromkeys(
    ("pi", "phi", "sigma", "mu", "rho"), 0.1
)


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedPosts(Posts):
    """`truth` holds the tables that were drawn, and each post's group and switch."""

    truth: dict[str, np.ndarray] = field(default_factory=dict)


def _names(kind: str, names: Sequence[str], count: int) -> Vocabulary:
    laps = (divmod(at, len(names)) for at in range(count))
    return Vocabulary(kind, [names[at] + (f" {lap + 1}" if lap else "") for lap, at in laps])


def _scattered(
    phi: np.ndarray, around: tuple[float, float], random: np.random.Generator
) -> pd.DataFrame:
    """Each group has a quarter of the town, in which lie the places that it likes most."""
    quarters = random.normal(around, 0.015, (len(phi), 2))
    return pd.DataFrame(random.normal(quarters[phi.argmax(axis=0)], 0.005), columns=["lat", "lon"])


def simulate(
    posts: int = 3000,
    *,
    model: str = "st",
    groups: int = 4,
    users: int = 200,
    places: int = 40,
    slots: int = 12,
    words: int = 40,
    words_each: int | tuple[int, int] = (1, 4),
    undated: float = 0.0,
    concentration: float | Mapping[str, float] = DEFAULT_CONCENTRATION,
    tables: Mapping[str, Any] | None = None,
    around: tuple[float, float] | None = None,
    seed: int = 0,
) -> SimulatedPosts:
    """Run a model's program. `words_each` is a number or a range; `undated` a share of the posts.

    `tables` fixes some of theta, pi, phi, tau, sigma, mu, rho and eta; the rest are drawn.
    `around=(lat, lon)` gives the places coordinates, within a few kilometres of that point.

    >>> simulate(500, groups=3).truth["phi"].shape
    (3, 40)
    """
    require_choice("model", model, VARIANTS)
    sizes = {"groups": groups, "users": users, "places": places, "slots": slots, "words": words}
    for name, size in (sizes | {"posts": posts}).items():
        require_count(name, size)
    fewest, most = np.broadcast_to(words_each, 2)
    require_count("words_each", fewest, least=0, most=most)
    spec = Spec(groups, users, places, slots, words, VARIANTS[model], Prior.of(concentration))
    spec.require_dense("simulate")
    random = np.random.default_rng(seed)
    lengths = random.integers(fewest, most + 1, posts).astype(np.int32)
    shape = shape_of(lengths, random.random(posts) >= undated)
    fixed = {name: np.asarray(table, np.float32) for name, table in (tables or {}).items()}
    arguments = program_for(spec), spec, shape
    expected = run_forward.eval_shape(*arguments, {}, jax.random.key(seed))
    for name, table in fixed.items():
        require_choice("A key of tables", name, expected)
        if table.shape != expected[name].shape or not np.allclose(table.sum(axis=-1), 1, atol=1e-3):
            raise InputError(
                f"{name} must have shape {expected[name].shape}, and rows that sum to 1."
            )
    sites = jax.device_get(run_forward(*arguments, fixed, jax.random.key(seed)))
    ids = {
        "user": Vocabulary("user", [f"visitor-{at + 1:03}" for at in range(users)]),
        "place": _names("place", PLACES, places),
        "time": _names("time", SLOT_NAMES["month"], slots),
        "activity": _names("activity", ACTIVITIES, words),
    }
    return SimulatedPosts(
        ids,
        **generated_rows(sites, shape),
        lengths=lengths,
        weight=np.ones(posts, np.float32),
        report=Report("simulated", posts),
        place_details=None if around is None else _scattered(sites["phi"], around, random),
        truth={name: value for name, value in sites.items() if name not in shape._fields},
    )
