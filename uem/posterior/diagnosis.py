"""Whether a fit can be trusted, in plain words and with the numbers."""

import json
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from recbase.display import Card, Displayed
from uem.data.posts import Posts
from uem.inference.chains import KEPT_NUMBERS
from uem.inference.result import Result
from uem.model.spec import GROUP_TABLES
from uem.model.tables import to_tables
from uem.posterior.alignment import distance
from uem.posterior.inference_data import import_arviz

MAX_R_HAT = 1.01
ESS_A_CHAIN = 100
ENTRIES_A_TABLE = 50  # its largest, which are the ones that anyone reads
SAME_GROUPS = 0.05  # the share of probability that two runs may put in different groups
PROBED_USERS = 20


@dataclass(frozen=True, repr=False)
class Diagnosis(Displayed):
    """`ok` is about the inference. How well the model suits the data is in `checks`."""

    ok: bool
    verdict: str
    findings: list[str]  # each says what was seen and what to try
    numbers: pd.DataFrame  # R-hat and ESS of each quantity, or a row for each start
    checks: pd.DataFrame | None  # posterior predictive

    def to_dict(self) -> dict[str, Any]:
        tables = {"numbers": self.numbers, "checks": self.checks}
        plain = {
            name: json.loads(t.to_json(orient="index"))
            for name, t in tables.items()
            if t is not None
        }
        return {"ok": self.ok, "verdict": self.verdict, "findings": self.findings} | plain

    def _card(self) -> Card:
        tables = [table for table in (self.numbers, self.checks) if table is not None]
        return Card(self.verdict, self.findings, tables)


def _place_probabilities(result: Result, log_draws: np.ndarray, posts: Posts) -> np.ndarray:
    """p(place | user) [draws, users, places] for a spread of users: free of group labels."""
    users = np.unique(posts.user[:: max(len(posts) // PROBED_USERS, 1)])
    tables = result.layout.shapes.split(log_draws)
    mass = np.exp(tables["pi"][:, users] + tables["theta"][:, None], dtype=float) + 1e-300
    return mass / mass.sum(axis=2, keepdims=True) @ np.exp(tables["phi"]).swapaxes(1, 2)


def _quantities(result: Result, posts: Posts) -> dict[str, np.ndarray]:
    """[chains, draws, any] of each thing whose convergence is judged."""
    assert result.log_draws is not None
    names = ["theta", *GROUP_TABLES.values(), *["eta"] * bool(result.layout.spec.sources)]
    quantities = {"log-likelihood (label-free)": result.trace[..., None]}
    leading: dict[str, np.ndarray] = {}
    by_chain: dict[str, list[np.ndarray]] = {}
    for draws in result.log_draws:
        values = to_tables(result.layout, np.exp(draws), names)
        values["p(place | user) (label-free)"] = _place_probabilities(result, draws, posts)
        for name, value in values.items():
            flat = value.reshape(len(draws), -1)
            at = leading.setdefault(name, np.argsort(-flat.mean(axis=0))[:ENTRIES_A_TABLE])
            by_chain.setdefault(name, []).append(flat[:, at])
    quantities |= {name: np.stack(chains) for name, chains in by_chain.items()}
    quantities |= {
        n: v.reshape(*v.shape[:2], -1)[..., :ENTRIES_A_TABLE] for n, v in result.extra.items()
    }
    # A table with one column, or a constant site, never moves.
    moving = {name: v[..., np.ptp(v, axis=(0, 1)) > 0] for name, v in quantities.items()}
    return {name: values for name, values in moving.items() if values.size}


def _convergence(values: np.ndarray) -> dict[str, float]:
    arviz, data = (
        import_arviz(),
        xr.Dataset({"x": (("chain", "draw", "entry"), values.astype(float))}),
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # a stuck chain has no variance
        return {
            "r_hat": float(np.max(arviz.rhat(data)["x"].values)),
            "ess_bulk": float(np.min(arviz.ess(data, method="bulk")["x"].values)),
            "ess_tail": float(np.min(arviz.ess(data, method="tail")["x"].values)),
        }


def _modes(result: Result) -> list[list[int]]:
    """Chains that differ from each other by far more than each one's two halves do."""
    assert result.log_draws is not None
    halves = [[np.exp(h).mean(axis=0) for h in np.array_split(d, 2)] for d in result.log_draws]
    wander = np.median([distance(result.layout, *pair) for pair in halves])
    means, modes = [np.mean(pair, axis=0) for pair in halves], list[list[int]]()
    for chain, mean in enumerate(means):
        close = (
            m
            for m in modes
            if distance(result.layout, means[m[0]], mean) < SAME_GROUPS + 2 * wander
        )
        if (mode := next(close, None)) is None:
            modes.append(mode := [])
        mode.append(chain)
    return modes


def _of_chains(result: Result, posts: Posts) -> tuple[bool, str, list[str], pd.DataFrame]:
    chains, draws = result.trace.shape
    if chains < 2 or draws < 8:
        advice = "R-hat needs at least two chains of eight draws. Fit again with chains=4."
        return (
            False,
            "Convergence cannot be judged.",
            [advice],
            pd.DataFrame({"log-likelihood": result.scores}),
        )
    quantities = _quantities(result, posts)
    numbers = pd.DataFrame(
        {name: _convergence(values) for name, values in quantities.items()}
    ).T.rename_axis("quantity")
    r_hat, ess = numbers["r_hat"].fillna(np.inf), numbers[["ess_bulk", "ess_tail"]].min(axis=1)
    findings, verdict = [], "The chains have not converged."
    most_r_hat, least_ess = MAX_R_HAT, ESS_A_CHAIN * chains
    if 2 * result.trace.size * result.layout.size > KEPT_NUMBERS:
        # Memory limits the draws kept, and on so few even independent ones miss the usual marks.
        most_r_hat, least_ess = max(most_r_hat, 1 + 4 / draws), min(least_ess, chains * draws // 4)
    if len(modes := _modes(result)) > 1:
        verdict = f"The chains are stuck in {len(modes)} different modes."
        findings.append(
            f"Chains {' / '.join(', '.join(map(str, mode)) for mode in modes)} found different "
            f"groups; their log-likelihoods span {np.ptp(result.scores):.3f} nats a post. More "
            "draws will not mend this. Recommendations average all the chains and remain usable, "
            "but pooled tables and intervals are not a posterior. Try fewer groups."
        )
    elif r_hat.max() > most_r_hat:
        findings.append(
            f"R-hat is {r_hat.max():.3f} for {r_hat.idxmax()}; it should be at most "
            f"{most_r_hat:.3g}. Raise warmup and draws."
        )
    if len(modes) == 1 and ess.min() < least_ess:
        findings.append(
            f"The effective sample size is {ess.min():.0f} for {ess.idxmin()}; it should be at "
            f"least {least_ess}. Raise draws."
        )
    if divergences := int(np.sum(result.statistics.get("diverging", 0))):
        findings.append(
            f"{divergences} of {chains * draws} draws diverged, so the results may be biased. "
            "Raise the concentrations or warmup, or use method='gibbs'."
        )
    if findings:
        return False, verdict, findings, numbers
    summary = f"R-hat is at most {r_hat.max():.3f}, and ESS at least {ess.min():.0f}."
    return True, "The chains have converged and agree.", [summary], numbers


def _of_starts(result: Result, posts: Posts) -> tuple[bool, str, list[str], pd.DataFrame]:
    assert result.converged is not None
    means = np.array([result.mean(run) for run in range(len(result.trace))])
    places = _place_probabilities(result, np.log(means), posts)
    numbers = pd.DataFrame(
        {
            "score": result.scores,
            "converged": result.converged,
            "groups moved": [distance(result.layout, means[result.best], mean) for mean in means],
            "predictions moved": np.abs(places - places[result.best]).sum(axis=2).mean(axis=1) / 2,
        }
    ).rename_axis("start")
    if not result.converged.all():
        finding = (
            f"The score was still changing in {(~result.converged).sum()} starts. Raise steps."
        )
        return False, "The fit has not converged.", [finding], numbers
    if len(means) == 1:
        finding = "One start may be a poor local optimum. Pass restarts=4 to find out."
        return True, "The fit has converged, from one start.", [finding], numbers
    moved = numbers.drop(result.best).mean()
    finding = (
        f"The other starts put {moved['groups moved']:.0%} of the probability in other groups than "
        f"the best one, and {moved['predictions moved']:.0%} of p(place | user) on other places; "
        f"their scores span {np.ptp(result.scores):.3f} nats a post."
    )
    if moved["groups moved"] < SAME_GROUPS:
        return True, "Every start has converged, to the same groups.", [finding], numbers
    advice = (
        "Recommendations average the starts, which makes them better and steadier. Read the groups "
        "as one of several good descriptions; fewer groups are more repeatable."
    )
    return False, "Every start has converged, but to different groups.", [finding, advice], numbers


def _misfits(checks: pd.DataFrame) -> list[str]:
    """Statistics that are well outside their replicates' range, and off by over a tenth."""
    gap = (checks["observed"] - checks["replicated"]).abs()
    off = checks[(gap > checks["high"] - checks["low"]) & (gap > 0.1 * checks["observed"].abs())]
    if off.empty:
        return ["Posts replicated from the fit resemble the real ones on every check."]
    told = [
        f"{name} ({row.observed:.3g}, replicated {row.replicated:.3g})"
        for name, row in off.iterrows()
    ]
    advice = "For a closer fit, try more groups or sources, or smaller concentrations."
    if "posts a visit" in off.index:
        advice += " The models treat posts as independent; if they come in bursts, raise burst."
    return [f"The model does not reproduce {'; '.join(told)}. {advice}"]


def diagnose(result: Result, posts: Posts, checks: pd.DataFrame | None) -> Diagnosis:
    ok, verdict, findings, numbers = (_of_chains if result.is_mcmc else _of_starts)(result, posts)
    return Diagnosis(
        ok, verdict, findings + ([] if checks is None else _misfits(checks)), numbers, checks
    )
