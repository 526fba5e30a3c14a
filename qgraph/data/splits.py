"""Training, validation and test rows, cut user by user."""

from typing import NamedTuple

import numpy as np

from qgraph.data.interactions import Interactions
from recbase.errors import InputError, require_choice, require_count

SPLITS = ("random", "time", "leave-one-out")


class Split(NamedTuple):
    train: Interactions
    valid: Interactions
    test: Interactions


def _position_from_end(data: Interactions, when: np.ndarray | None, seed: int) -> np.ndarray:
    """0 for each user's last row, 1 for the one before, and so on. Ties fall at random."""
    require_count("seed", seed, least=0)
    order = np.random.default_rng(seed).permutation(len(data))
    if when is not None:
        order = order[np.argsort(when[order], kind="stable")]
    # One sort of packed numbers is many times quicker than a stable argsort.
    packed = np.sort(data.user[order].astype(np.int64) << 32 | np.arange(len(data)))
    position = np.empty(len(data), np.int64)
    ends = np.cumsum(np.bincount(data.user))
    position[order[packed & 0xFFFFFFFF]] = ends[packed >> 32] - 1 - np.arange(len(data))
    return position


def _tenth(data: Interactions) -> np.ndarray:
    """For each row, how many of its user's rows one held-out part takes."""
    count = np.bincount(data.user)[data.user]
    return np.maximum(count // 10, count >= 3)


def split(data: Interactions, how: str = "random", seed: int = 0) -> Split:
    """Validation and test each take a tenth of a user's rows, and at least one of three or more.

    `random` draws them, `time` takes the latest, and `leave-one-out` takes one each: the latest
    if the data has times, otherwise at random. The three parts share the data's numbering.
    """
    require_choice("split", how, SPLITS)
    if how != "random" and data.time is not None and np.isnan(data.time).any():
        raise InputError(f"{np.isnan(data.time).sum():,} rows have no time; use a random split.")
    if how == "time" and data.time is None:
        raise InputError("A split by time needs a time column. Name it with time=.")
    held = np.minimum(_tenth(data), 1) if how == "leave-one-out" else _tenth(data)
    if not held.any():
        raise InputError("No user has three or more items, so no rows can be held out.")
    position = _position_from_end(data, None if how == "random" else data.time, seed)
    test, train = position < held, position >= 2 * held
    return Split(data.select(train), data.select(~train & ~test), data.select(test))


def carve_validation(data: Interactions, seed: int) -> tuple[Interactions, Interactions | None]:
    """Training rows and a tenth of each user's, or None if no user can spare one.

    A fitted model is asked about the future, so the tenth is the latest where that is known. Rows
    drawn at random have neighbours in time among the training rows, and flatter a sharp model.
    """
    when = np.arange(len(data)) if data.in_sequence else None
    if data.time is not None and not np.isnan(data.time).any():
        when = data.time
    valid = _position_from_end(data, when, seed) < _tenth(data)
    return (data.select(~valid), data.select(valid)) if valid.any() else (data, None)
