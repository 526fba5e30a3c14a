"""The paper's five models: BPR, NGCF, LightGCN, Model 1 and Model 2."""

from dataclasses import asdict, fields, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
from scipy.sparse import csr_array, issparse

from qgraph.graph.adjacency import adjacency, neighbourly_order
from qgraph.graph.walk import WalkSettings, walk_operator
from qgraph.models.checkpoint import Checkpoint
from qgraph.models.networks import LayerMean, Network, Ngcf, Propagation
from qgraph.models.task import VALIDATION_K, Outcome, Task, Validation
from qgraph.models.training import TrainingSettings, train
from recbase.devices import Devices
from recbase.errors import InputError
from recbase.progress import progress_bar
from recbase.sparse import Sparse

# Chosen on validation rows; docs/results.md says how.
DEFAULTS: dict[str, dict[str, Any]] = {
    "bpr": {"penalty": 1.3e-2, "learning_rate": 0.015},
    "ngcf": {"penalty": 1e-2, "learning_rate": 0.025},
    "lightgcn": {"penalty": 1.1e-3, "learning_rate": 0.08},
    "qgcn1": {"penalty": 2e-3, "learning_rate": 0.05},
    "qgcn2": {"penalty": 2e-3, "learning_rate": 0.06},
}
WALK_DEFAULTS: dict[str, Any] = {"time": 2.0, "diagonal": "renormalise"}
SOFTMAX_DEFAULTS: dict[str, Any] = {"penalty": 1e-5, "quantum_penalty": 1e-4, "learning_rate": 0.02}
WALK_SETTINGS = [field.name for field in fields(WalkSettings)]


def setting_names(model: str) -> list[str]:
    only = {"dropout": ["ngcf"], "quantum_penalty": ["qgcn2"], "quantum_pace": ["qgcn2"]}
    only["layers"] = [name for name in DEFAULTS if name != "bpr"]
    names = [f.name for f in fields(TrainingSettings) if model in only.get(f.name, DEFAULTS)]
    return names + WALK_SETTINGS * model.startswith("qgcn")


def _quantum_matrix(task: Task) -> tuple[np.ndarray | csr_array, dict[str, Any], tuple[str, ...]]:
    """The matrix, the settings that made it, and what the user should know of it."""
    given = {name: task.settings[name] for name in WALK_SETTINGS if name in task.settings}
    matrix, nodes = given.get("operator", ""), sum(task.train.shape)
    if not isinstance(matrix, str):
        if np.shape(matrix) != (nodes, nodes):
            raise InputError(f"operator must be a name, or a {nodes:,} x {nodes:,} matrix.")
        return csr_array(matrix) if issparse(matrix) else np.asarray(matrix), given, ()
    settings = WalkSettings(**WALK_DEFAULTS | given)
    walk = walk_operator(task.train, settings, task.seed)
    note = f"operator by {walk.way}"
    if issparse(walk.matrix):
        note += f"; thinning dropped {walk.mass_dropped:.2%} of its probability mass"
        note += " (the dense matrix exceeds memory_gb)" * (settings.thin == "none")
    return walk.matrix, asdict(settings), (note,)


def _allow_for_diagonal(settings: TrainingSettings, model: str, staying: float) -> TrainingSettings:
    """The defaults suit an operator with an empty diagonal. One on which the walker stays passes
    a table's own rows on at every layer, magnifying them, so they need smaller, dearer steps.
    """
    gain = sum(min(staying, 1) ** layer for layer in range(settings.layers + 1))
    names = (
        ("penalty", "learning_rate") if model == "qgcn1" else ("quantum_penalty", "quantum_pace")
    )
    factors = zip(names, (gain**1.75, 1 / gain), strict=True)
    scaled: dict[str, Any] = {
        name: float(f"{getattr(settings, name) * by:.3g}") for name, by in factors
    }
    return replace(settings, **scaled)


def build_network(
    model: str, train: csr_array, quantum: Any, settings: TrainingSettings, devices: Devices
) -> Network:
    if model == "bpr":
        return Propagation((None,), 0)
    order = neighbourly_order(train)
    position = devices.copy(np.argsort(order).astype(np.int32))

    def operator(matrix: Any, symmetric: bool = False) -> Any:
        matrix = matrix[order][:, order] if (order != np.arange(len(order))).any() else matrix
        if issparse(matrix):
            return Sparse.of(matrix.sorted_indices(), devices, symmetric)
        return LayerMean.of(matrix, settings.layers)

    operators = [] if model == "qgcn1" else [operator(adjacency(train), symmetric=True)]
    if model == "ngcf":
        return Ngcf(operators[0], settings.layers, settings.dropout, position)
    operators += [] if quantum is None else [operator(quantum)]
    return Propagation(tuple(operators), settings.layers, position)


def _description(setting: Any) -> Any:
    """An optimiser is told from others by its first steps, and a matrix by its sum of squares."""
    if isinstance(setting, optax.GradientTransformation):
        state = setting.init(one := jnp.ones(1))
        first, state = setting.update(one, state, one)
        return [str(first), str(setting.update(-3 * one, state, one)[0])]
    return float((setting * setting).sum()) if np.ndim(setting) else setting


def fit_trained(model: str, task: Task) -> Outcome:
    given = {name: value for name, value in task.settings.items() if name not in WALK_SETTINGS}
    defaults = DEFAULTS[model] | (SOFTMAX_DEFAULTS if given.get("loss") == "softmax" else {})
    settings = TrainingSettings(**defaults | given)
    quantum, walk_settings, notes = _quantum_matrix(task) if "qgcn" in model else (None, {}, ())
    if quantum is not None:
        staying = float(np.abs(quantum.diagonal()).mean())
        settings = replace(_allow_for_diagonal(settings, model, staying), **given)
    network = build_network(model, task.train, quantum, settings, task.devices)
    del quantum

    validate = None
    if task.valid is not None and settings.patience is not None:
        validate = Validation.of(task.train, task.valid, 8192, task.devices).ndcg
    used = {name: value for name, value in vars(settings).items() if name in setting_names(model)}
    used |= walk_settings
    checkpoint = None
    if task.checkpoint:
        plain = {name: _description(value) for name, value in used.items()}
        checkpoint = Checkpoint(
            task.checkpoint, [model, task.seed, plain], [task.train, task.valid]
        )
    resume = checkpoint.resume if checkpoint else lambda run: run
    with progress_bar(model, settings.epochs, task.progress, "epoch") as bar:
        for run in train(network, task.train, settings, validate, task.seed, task.devices, resume):
            if len(run.log):
                bar.set_postfix(loss=run.log[-1, 0], ndcg=run.log[-1, 1], refresh=False)
                bar.update(len(run.log) - bar.n)
            if checkpoint:
                checkpoint.save(run)
    if checkpoint:
        checkpoint.save(run, force=True)
    log = pd.DataFrame(run.log, columns=["loss", f"ndcg@{VALIDATION_K}"])
    log.insert(0, "epoch", np.arange(1, len(log) + 1))
    chosen = used | {"epochs": run.best_epoch, "patience": None}
    return Outcome(jax.device_put(jax.device_get(run.best)), chosen, log, notes)
