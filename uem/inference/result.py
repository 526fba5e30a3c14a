"""What every method of inference returns."""

from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from uem.model import dirichlet
from uem.model.layout import Layout, Rows

# What each method's trace holds.
MEASURES = {"cvb": "left-out log-likelihood", "cavi": "ELBO", "svi": "ELBO"}
MEASURES |= dict.fromkeys(("gibbs", "nuts"), "log-likelihood")


class Start(NamedTuple):
    counts: np.ndarray
    trace: list[float]
    converged: bool


@partial(jax.jit, static_argnames="count")
def _log_draws(keys: jax.Array, counts: jax.Array, rows: Rows, count: int) -> jax.Array:
    return jax.lax.map(lambda key: dirichlet.log_draw(key, counts, rows, count), keys)


@dataclass(frozen=True, eq=False)
class Result:
    """A run is a chain, or one start of a variational method. There are counts or draws."""

    layout: Layout
    trace: np.ndarray  # [runs, steps], nats a post, by the method's measure; NaN pads
    counts: np.ndarray | None = None  # [runs, cells]: q is Dirichlet(prior + counts)
    log_draws: np.ndarray | None = None  # [runs, draws, cells]
    converged: np.ndarray | None = None  # [runs], for variational methods only
    statistics: dict[str, np.ndarray] = field(default_factory=dict)  # [runs, draws], ArviZ's names
    extra: dict[str, np.ndarray] = field(default_factory=dict)  # a changed program's own sites

    @classmethod
    def of_starts(cls, layout: Layout, starts: list[Start]) -> "Result":
        counts, traces, converged = zip(*starts, strict=True)
        longest = max(map(len, traces))
        trace = np.array([trace + [np.nan] * (longest - len(trace)) for trace in traces])
        return cls(layout, trace, np.stack(counts), converged=np.array(converged))

    @property
    def is_mcmc(self) -> bool:
        return self.converged is None

    @property
    def scores(self) -> np.ndarray:
        """Each chain's mean or each start's last value of the trace, in nats a post."""
        if self.is_mcmc:
            return self.trace.mean(axis=1)
        return np.array([trace[~np.isnan(trace)][-1] for trace in self.trace])

    @property
    def best(self) -> int:
        return int(self.scores.argmax())

    def mean(self, run: int) -> np.ndarray:
        """One run's posterior mean of every cell."""
        if self.log_draws is not None:
            return np.exp(self.log_draws[run]).mean(axis=0, dtype=float)
        assert self.counts is not None
        of_cell, prior = self.layout.rows
        concentration = prior + self.counts[run].astype(float)
        return concentration / np.bincount(of_cell, concentration)[of_cell]

    def components(self, most: int) -> np.ndarray:
        """Log cells [any, cells] to average predictions over: each start's mean, or some draws.

        A mean serves exactly for one-word posts, since a Dirichlet guide's rows are independent.
        """
        if self.log_draws is None:
            return np.log([self.mean(run) for run in range(len(self.trace))]).astype(np.float32)
        return self.draws(-(-most // len(self.trace))).reshape(-1, self.layout.size)

    def draws(self, each: int, runs: list[int] | None = None) -> np.ndarray:
        """Log cells [runs, at most `each`, cells], evenly thinned or drawn from the guides."""
        runs = list(range(len(self.trace))) if runs is None else runs
        if self.log_draws is not None:
            return self.log_draws[runs, :: -(-self.log_draws.shape[1] // each)]
        assert self.counts is not None
        keys, count = (
            jax.random.split(jax.random.key(0), (len(self.trace), each)),
            self.layout.shapes.rows,
        )
        return np.stack(
            [_log_draws(keys[run], self.counts[run], self.layout.rows, count) for run in runs]
        )
