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


def _tuned(fit: Callable[[Task], Outcome], tuned: Sequence[str], *others: str) -> Model:
    return Model(fit, [*tuned, *others], lambda given: not given.keys() >= set(tuned))


MODELS = {
    "walk": _tuned(damped_walk.fit_walk, damped_walk.TUNED, *damped_walk.OTHERS),
    **{name: _trained(name) for name in trained.DEFAULTS},
    "ease": _tuned(baselines.fit_ease, ["penalty"]),
    "popular": _tuned(baselines.fit_popular, []),
}
