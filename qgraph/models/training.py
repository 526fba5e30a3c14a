"""Gradient descent on a network, one jitted scan an epoch, stopped on validation rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy.sparse import csr_array

from qgraph.models.losses import GROUP, LOSSES, penalty, ranking_loss
from qgraph.models.networks import Network, Parameters, table_rows, unit_rows
from qgraph.models.sampling import Batch, Edges, draw_batch
from qgraph.models.scorers import Vectors
from recbase.devices import ONE_DEVICE, Devices
from recbase.errors import InputError, require_choice, require_count, require_positive


@dataclass(frozen=True)
class TrainingSettings:
    """How a network is shaped and trained. docs/qgraph.md explains each field."""

    width: int = 64
    layers: int = 2
    dropout: float = 0.1
    loss: str = "bpr"
    temperature: float = 0.15
    penalty: float = 5e-4
    quantum_penalty: float = 3e-3
    quantum_pace: float = 0.5
    optimizer: str | optax.GradientTransformation = "adam"
    learning_rate: float = 0.02
    batch_size: int | None = None
    averaging: float = 0.85
    epochs: int = 300
    patience: int | None = 10

    def __post_init__(self) -> None:
        for name in ("width", "epochs"):
            require_count(name, getattr(self, name), most=4096 if name == "width" else 10**6)
        for name in ("dropout", "penalty", "quantum_penalty", "quantum_pace", "averaging"):
            require_positive(name, getattr(self, name), or_zero=True)
        if max(self.dropout, self.averaging) >= 1:
            raise InputError("dropout and averaging must be below 1.")
        require_count("layers", self.layers, least=0, most=16)
        require_positive("temperature", self.temperature)
        require_positive("learning_rate", self.learning_rate)
        require_choice("loss", self.loss, LOSSES)
        for name in ("batch_size", "patience"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        _optimizer(self.optimizer, self.learning_rate)


STEPS_AN_EPOCH = 16  # propagation costs the same at any batch size, so batches grow with the data


class Recipe(NamedTuple):
    """What an epoch is compiled for. Numbers that a search varies are not among it."""

    loss: str
    optimizer: str | optax.GradientTransformation
    steps: int
    batch_size: int
    devices: Devices


class Rates(NamedTuple):
    learning: float
    temperature: float
    penalties: jax.Array  # [tables]
    paces: jax.Array  # [tables], multiples of the optimiser's steps
    averaging: float


class State(NamedTuple):
    parameters: Parameters
    optimizer: Any
    average: Parameters  # a running mean of the parameters, which is what gets used


def _optimizer(
    optimizer: str | optax.GradientTransformation, rate: float
) -> optax.GradientTransformation:
    try:
        built = getattr(optax, optimizer)(rate) if isinstance(optimizer, str) else optimizer
    except (AttributeError, TypeError):
        built = None
    if not isinstance(built, optax.GradientTransformation):
        raise InputError(f"optimizer must be one of optax's, or its name, not {optimizer!r}.")
    return built


def final_vectors(
    network: Network, parameters: Parameters, loss: str, key: jax.Array | None = None
) -> jax.Array:
    """The softmax loss scores by cosine, so its vectors have unit length."""
    vectors = network(parameters, key)
    return unit_rows(vectors) if loss == "softmax" else vectors


def objective(
    parameters: Parameters,
    network: Network,
    batch: Batch,
    loss: str,
    rates: Rates,
    key: jax.Array,
    devices: Devices = ONE_DEVICE,
) -> jax.Array:
    vectors = final_vectors(network, parameters, loss, key)
    if loss == "softmax":
        vectors *= jax.lax.rsqrt(rates.temperature)
    mismatch = ranking_loss(LOSSES[loss], devices, vectors, batch)
    return mismatch + penalty(parameters.tables, rates.penalties, batch)


@partial(jax.jit, static_argnames=("recipe", "nodes", "width"))
def _initial(key: jax.Array, network: Network, recipe: Recipe, nodes: int, width: int) -> State:
    parameters = network.initial(key, nodes, width)
    return State(parameters, _optimizer(recipe.optimizer, 1.0).init(parameters), parameters)


@partial(jax.jit, static_argnames="recipe", donate_argnames="state")
def _epoch(
    state: State, key: jax.Array, network: Network, edges: Edges, rates: Rates, recipe: Recipe
) -> tuple[State, jax.Array, Vectors]:
    users = len(edges.starts) - 1
    items = len(state.parameters.tables[0]) - users
    optimizer = _optimizer(recipe.optimizer, rates.learning)
    batch_key, dropout_key = jax.random.split(key)
    forgetting = 1 - rates.averaging ** (1 / recipe.steps)

    def step(state: State, number: jax.Array) -> tuple[State, jax.Array]:
        batch = draw_batch(batch_key, edges, items, number, recipe.steps, recipe.batch_size)
        batch = batch._replace(nodes=table_rows(network, batch.nodes))
        key = jax.random.fold_in(dropout_key, number)
        loss, gradient = jax.value_and_grad(objective)(
            state.parameters, network, batch, recipe.loss, rates, key, recipe.devices
        )
        updates, moments = optimizer.update(gradient, state.optimizer, state.parameters)
        paced = tuple(map(jnp.multiply, rates.paces, updates.tables))
        parameters = optax.apply_updates(state.parameters, updates._replace(tables=paced))
        average = optax.incremental_update(parameters, state.average, forgetting)
        return State(parameters, moments, average), loss

    state, losses = jax.lax.scan(step, state, jnp.arange(recipe.steps, dtype=jnp.int32))
    vectors = final_vectors(network, state.average, recipe.loss)
    loss = jnp.where(jnp.isfinite(vectors).all(), losses.mean(), jnp.nan)
    rows = table_rows(network, jnp.arange(users + items))
    return state, loss, Vectors(vectors[rows[:users]], vectors[rows[users:]])


class Run(NamedTuple):
    """Training so far: all that is needed to go on, and all that a checkpoint holds."""

    state: State
    best: Vectors
    log: np.ndarray  # [epochs, 2]: the loss, and validation nDCG or NaN

    @property
    def best_epoch(self) -> int:
        """The first epoch with the best validation score, or the last if there are none."""
        scores = self.log[:, 1]
        return len(scores) if np.isnan(scores).all() else int(scores.argmax()) + 1


def train(
    network: Network,
    matrix: csr_array,
    settings: TrainingSettings,
    validate: Callable[[Vectors], float] | None,
    seed: int,
    devices: Devices = ONE_DEVICE,
    resume: Callable[[Run], Run] = lambda run: run,
) -> Iterator[Run]:
    """The run at its start and after each epoch, until it stops improving or runs out of epochs."""
    steps = -(-matrix.nnz // settings.batch_size) if settings.batch_size else STEPS_AN_EPOCH
    size = -(-matrix.nnz // (steps * GROUP)) * GROUP
    recipe = Recipe(settings.loss, settings.optimizer, min(steps, matrix.nnz), size, devices)
    key, edges = jax.random.key(seed), devices.copy(Edges.of(matrix))
    state = devices.copy(_initial(key, network, recipe, sum(matrix.shape), settings.width))
    # A second table is Model 2's quantum one.
    by_table = [[settings.penalty, settings.quantum_penalty], [1, settings.quantum_pace]]
    penalties, paces = np.array(by_table, np.float32)[:, : len(state.parameters.tables)]
    rates = Rates(
        settings.learning_rate, settings.temperature, penalties, paces, settings.averaging
    )
    shapes = jax.eval_shape(network, state.parameters)
    blank = Vectors(*(jnp.zeros((size, shapes.shape[1]), np.float32) for size in matrix.shape))
    run = resume(Run(state, blank, np.empty((0, 2))))
    yield run
    patience = settings.patience or settings.epochs
    while (done := len(run.log)) < settings.epochs and done - run.best_epoch < patience:
        epoch_key = jax.random.fold_in(key, done + 1)
        state, loss, vectors = _epoch(run.state, epoch_key, network, edges, rates, recipe)
        if not np.isfinite(loss):
            raise InputError(
                f"The loss stopped being finite in epoch {done + 1}. Lower learning_rate."
            )
        score = validate(vectors) if validate else np.nan
        run = Run(state, run.best, np.vstack([run.log, [loss, score]]))
        if run.best_epoch == done + 1:
            run = run._replace(best=vectors)
        yield run
