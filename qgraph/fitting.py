"""`qgraph.fit` and `qgraph.walk_matrix`: from the user's data to the maths and back."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from scipy.sparse import csr_array

from qgraph.data.read import as_interactions
from qgraph.data.splits import carve_validation
from qgraph.graph.walk import DENSE_COPIES, WalkSettings, plan, walk_operator
from qgraph.models.registry import MODELS
from qgraph.models.task import Task
from qgraph.models.trained import WALK_SETTINGS
from qgraph.recommender import Recommender
from recbase.compiled import make_room_to_compile
from recbase.devices import Devices
from recbase.errors import InputError, listing, require_choice, require_count
from recbase.files import PathLike, check_output


def fit(
    data: Any,
    model: str = "walk",
    seed: int = 0,
    *,
    valid: Any = None,
    checkpoint: PathLike | None = None,
    devices: Sequence[jax.Device] | None = None,
    progress: bool = True,
    **settings: Any,
) -> Recommender:
    """Fit a recommender to anything that `read_interactions` takes.

    `model` is walk, bpr, ngcf, lightgcn, qgcn1, qgcn2, ease or popular; docs/qgraph.md lists
    their `settings`. Open settings and the number of epochs are chosen on the `valid` rows, which
    never train. Without them, a tenth of the data, the latest if that is known, is held out to
    choose on, and the model is then fitted again on all of it. Training that was interrupted goes
    on from its `checkpoint` file.
    `devices`, such as `jax.devices()`, share the training and the ranking.

    >>> import qgraph
    >>> model = qgraph.fit(qgraph.simulate(), "walk")
    >>> list(model.recommend("reader-001", k=3).columns)
    ['user', 'rank', 'item', 'score']
    """
    require_choice("model", model, MODELS)
    require_count("seed", seed, least=0)
    method = MODELS[model]
    if unknown := settings.keys() - set(method.settings):
        raise InputError(
            f"{model} has no setting {listing(sorted(unknown))}. "
            f"It has {listing(method.settings, 40) or 'none'}."
        )
    make_room_to_compile()
    data = as_interactions(data)
    path = check_output(checkpoint) if checkpoint else None
    task, seen = (
        Task(data.matrix, None, settings, seed, progress, path, Devices.of(devices)),
        data.matrix,
    )
    if valid is not None:
        held = as_interactions(valid).matrix_in(data.users, data.items)[:, : len(data.items)]
        train = csr_array(seen - seen.multiply(held))
        train.eliminate_zeros()
        if not (held.nnz and train.nnz):
            raise InputError("valid must have users and items of the data, and leave it some rows.")
        task, seen = task._replace(train=train, valid=held), train + held
        outcome = method.fit(
            task if method.needs_validation(settings) else task._replace(valid=None)
        )
    elif method.needs_validation(settings) and (parts := carve_validation(data, seed))[1]:
        first = method.fit(task._replace(train=parts[0].matrix, valid=parts[1].matrix))
        chosen, trials, final = first.settings, first.trials, path and Path(f"{path}.final")
        del first
        outcome = method.fit(task._replace(settings=chosen, checkpoint=final))._replace(
            trials=trials
        )
    else:
        outcome = method.fit(task)
    if not all(np.isfinite(part).all() for part in outcome.scorer if isinstance(part, jax.Array)):
        raise InputError(f"Fitting {model} overflowed. Raise its penalty or damping.")
    return Recommender(model, data.users, data.items, task.train, seen, outcome, data.titles)


def walk_matrix(data: Any, time: float = 1.0, **settings: Any) -> np.ndarray | csr_array:
    """M(t) = |exp(itA)|^2, dense: users then items, each in order of first appearance.

    `settings` are those of the quantum models' operator; with `thin`, the result is sparse.

    >>> import pandas as pd
    >>> walk_matrix(pd.DataFrame({"user": ["a"], "item": ["x"]})).round(3)
    array([[0.292, 0.708],
           [0.708, 0.292]], dtype=float32)
    """
    for name in settings:
        require_choice("A setting", name, WALK_SETTINGS)
    matrix = as_interactions(data).matrix
    options = replace(WalkSettings(time=time, thin="none"), **settings)
    if plan(matrix.shape, options)[1] != options.thin:
        raise InputError(
            f"The dense walk on {sum(matrix.shape):,} nodes needs "
            f"{4 * DENSE_COPIES * sum(matrix.shape) ** 2 / 2**30:.1f} GB, "
            f"over memory_gb={options.memory_gb:g}. "
            "Raise that, or pass thin='rows' for a sparse matrix of each row's largest entries."
        )
    return walk_operator(matrix, options).matrix
