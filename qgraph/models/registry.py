"""Every model by name."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from qgraph.models import baselines, damped_walk, trained
from qgraph.models.task import Outcome, Task


class Model(NamedTuple):
    fit: Callable[[Task], Outcome]
    settings: Sequence[str]
    needs_validation: Callable[[Mapping[str, Any]], bool]  # given the user's settings


def _trained(name: str) -> Model:
    return Model(
        partial(trained.fit_trained, name),
        trained.setting_names(name),
        lambda given: given.get("patience", 1) is not None,
    )


def _walk_is_open(given: Mapping[str, Any]) -> bool:
    idle = {"rank"} if given.get("lowpass") == 0 else set()
    return bool(set(damped_walk.TUNED) - idle - given.keys())


MODELS = {
    "walk": Model(damped_walk.fit_walk, [*damped_walk.TUNED, "way"], _walk_is_open),
    **{name: _trained(name) for name in trained.DEFAULTS},
    "ease": Model(baselines.fit_ease, ["penalty"], lambda given: "penalty" not in given),
    "popular": Model(baselines.fit_popular, [], lambda _: False),
}
