"""What every model is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from qgraph.models.scorers import Scorer, rank
from recbase.devices import ONE_DEVICE, Devices
from recbase.metrics import accuracy
from recbase.search import climb

VALIDATION_K = 10


class Validation(NamedTuple):
    """Held-out rows on which to choose settings and when to stop."""

    users: np.ndarray
    history: csr_array  # those users' training rows
    held_out: csr_array
    devices: Devices

    @classmethod
    def of(
        cls, train: csr_array, valid: csr_array, most_users: int, devices: Devices = ONE_DEVICE
    ) -> "Validation":
        users = np.flatnonzero(np.diff(valid.indptr))
        if len(users) > most_users:
            users = np.sort(np.random.default_rng(0).choice(users, most_users, replace=False))
        return cls(users, train[users], valid[users], devices)

    def ndcg(self, scorer: Scorer, k: int = VALIDATION_K) -> float:
        ranking = rank(scorer, self.history, self.users, k, self.history, devices=self.devices)
        (values,) = accuracy(ranking.columns, self.held_out, [k], ["ndcg"]).values()
        return float(values.mean())


class Task(NamedTuple):
    train: csr_array
    valid: csr_array | None
    settings: dict[str, Any]  # the user's
    seed: int
    progress: bool
    checkpoint: Path | None = None
    devices: Devices = ONE_DEVICE


class Outcome(NamedTuple):
    scorer: Scorer
    settings: dict[str, Any]  # all of them: with these, the fit needs no validation rows
    trials: pd.DataFrame  # a row for each epoch, or for each candidate tried
    notes: tuple[str, ...] = ()


def choose(
    task: Task,
    ladders: Mapping[str, Sequence[Any]],
    start: Mapping[str, Any],
    build: Callable[..., Scorer],
) -> tuple[dict[str, Any], pd.DataFrame]:
    """For a model with no training: the settings, from `start`, that do best on validation rows."""
    free = {name: ladder for name, ladder in ladders.items() if name not in task.settings}
    start = {**start, **task.settings}
    if task.valid is None or not free:
        return start, pd.DataFrame()
    # Scoring one user can cost a pass over every row.
    validation = Validation.of(
        task.train, task.valid, int(np.clip(2e9 / task.train.nnz, 1024, 4096)), task.devices
    )
    # A longer list than the usual ten makes the comparison of close candidates less noisy.
    return climb(
        lambda c: validation.ndcg(build(**c), 20), free, start, "ndcg@20", task.progress, rounds=2
    )
