"""Choosing the settings that the user left open, by how well they predict held-out visits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from recbase.devices import Devices
from recbase.errors import InputError
from recbase.search import climb
from uem.data.posts import FIELDS, Posts
from uem.data.splits import split
from uem.inference import cavi, cvb
from uem.inference.problem import Effort, Problem
from uem.posterior.mixture import Mixture

# The search starts from what did best on the validation visits of the paper's cities.
START: dict[str, Any] = {
    "model": "s",
    "groups": 12,
    "calendar": "user",
    "centred": True,
    "smoothing": 1.0,
    "burst": 0.9,
}
CONCENTRATION = {
    "theta": 10,
    "pi": 0.1,
    "tau": 0.02,
    "sigma": 1,
    "mu": 0.2,
    "rho": 0.3,
    "eta": 2,
}
PLACE_PRIOR = 30  # posts' worth in each row of phi, however many places share it
SMOOTHED = ("pi", "phi", "sigma", "mu", "rho")
LADDERS: dict[str, list[Any]] = {
    "calendar": ["user", "group"],
    "groups": [3, 6, 12, 24, 48],
    "model": ["b", "s", "st"],
    "smoothing": [0.03, 0.1, 0.3, 1.0, 3.0, 10.0],
    "burst": [0.0, 0.5, 0.9],
}
SCORED_TOKENS = 20_000
MARGIN = 0.05  # nats: a smaller gain is as likely to be luck
SCORING_BURST = 0.5  # the same for every candidate, so that no long visit decides alone


def _unvisited_mass(mixture: Mixture, train: Posts) -> np.ndarray:
    """p(a place that the user has not visited | user), for each user."""
    visited, total = np.zeros(train.size("user")), np.zeros(train.size("user"))
    for theta, pi, phi in zip(
        mixture.theta, mixture.by_group["user"], mixture.by_group["place"], strict=True
    ):
        visited += (pi.T * (train.visited @ phi.T)) @ theta
        total += theta @ pi
    return np.maximum(1 - visited / total, 1e-9)


def held_out_score(mixture: Mixture, train: Posts, valid: Posts) -> float:
    """The mean of log p(place, time, a word | user).

    Held-out visits are all at new places, so the score is given that too. Otherwise a model would
    pay for knowing where each user has been, and the blandest would win.
    """
    damped = valid.with_burst_weights(SCORING_BURST)
    post = np.concatenate([valid.token_post, np.flatnonzero(valid.lengths == 0)])
    rows = {field: valid.rows(field)[post] for field in FIELDS[:3]}
    rows["activity"] = np.pad(
        valid.activity, (0, len(post) - len(valid.activity)), constant_values=-1
    )
    weight = (damped.weight / np.maximum(valid.lengths, 1))[post]
    sample = np.random.default_rng(0).permutation(len(post))[:SCORED_TOKENS]
    known = pd.DataFrame({field: values[sample] >= 0 for field, values in rows.items()})
    total = 0.0
    if not train.visited[valid.user, valid.place].any():
        total -= np.log(_unvisited_mass(mixture, train))[rows["user"][sample]] @ weight[sample]
    for pattern, part in known.groupby(list(FIELDS)):
        at = sample[part.index]
        given = {field: rows[field][at] for field, has in zip(FIELDS, pattern, strict=True) if has}
        joint, user = mixture.joint(given, len(at)), mixture.joint({"user": given["user"]}, len(at))
        total += np.log(joint / user) @ weight[at]
    return float(total / weight[sample].sum())


def _resolved(candidate: Mapping[str, Any], places: int) -> dict[str, Any]:
    settings = dict(candidate)
    smoothing = settings.pop("smoothing")
    usual = CONCENTRATION | {"phi": PLACE_PRIOR / places}
    scaled = {name: float(f"{usual[name] * smoothing:.3g}") for name in SMOOTHED}
    if settings["calendar"] == "group":  # a group's slots are many people's, so far less sharp
        scaled["tau"] = smoothing
    return {"concentration": usual | scaled} | settings


def choose_settings(
    posts: Posts,
    valid: Posts | None,
    fixed: Mapping[str, Any],
    method: str,
    effort: Effort,
    devices: Devices,
) -> tuple[dict[str, Any], pd.DataFrame]:
    """All the settings, and the candidates that were tried, each by two short starts."""
    places, infer = posts.size("place"), cvb.infer if method == "cvb" else cavi.infer
    short = Effort(2, 24, cavi.ANNEALING_SWEEPS, 3e-3, seed=effort.seed, progress=False)
    closed = fixed.keys() | ({"smoothing"} if "concentration" in fixed else set())
    ladders = {name: ladder for name, ladder in LADDERS.items() if name not in closed}
    start = START | dict(fixed)
    if valid is None and ladders:
        try:
            posts, valid, _ = split(posts, "visit", effort.seed)
        except InputError:  # too few visits to spare any
            ladders = {}
    if valid is None or not ladders:
        return _resolved(start, places), pd.DataFrame()

    def score(candidate: dict[str, Any]) -> float:
        problem = Problem.of(posts, **_resolved(candidate, places), devices=devices)
        components = infer(problem, short).components(short.runs)
        return held_out_score(Mixture.of(problem.layout, components), posts, valid)

    best, tried = climb(score, ladders, start, "nats", effort.progress, rounds=1, margin=MARGIN)
    return _resolved(best, places), tried
