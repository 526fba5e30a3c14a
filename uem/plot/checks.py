"""Whether inference has settled, and whether the model reproduces the posts."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from recbase.plot.style import COLOURS, Figure, panels, series, styled
from uem.fitted import Fit
from uem.inference.result import MEASURES

MOST_NAMED_RUNS = 10


@styled
def convergence(fit: Fit) -> Figure:
    """Each start's or chain's trace, and the shares that it gives the groups."""
    result, kind = fit.result, "chain" if fit.result.is_mcmc else "start"
    figure, (traces, shares) = panels(2, 2, (4.9, 3.2))
    for run, trace in enumerate(result.trace):
        every = max(len(trace) // 8, 1)
        traces.plot(np.arange(len(trace)) + 1, trace, linewidth=0.8, markevery=every, **series(run))
        theta = result.layout.shapes.split(result.mean(run))["theta"]
        shares.plot(theta, linewidth=0.5, label=str(run), **series(run))
    step = "kept draw" if result.is_mcmc else "check"
    traces.set(title=MEASURES[fit.settings["method"]], xlabel=step, ylabel="nats a post")
    traces.ticklabel_format(useOffset=False)
    shares.set(title=f"groups of each {kind}, aligned", xlabel="group", ylabel="share", ylim=0)
    for ax in (traces, shares):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(result.trace) <= MOST_NAMED_RUNS:
        figure.legend(title=kind, loc="outside right upper")
    return figure


@styled
def predictive_check(fit: Fit, prior: bool = False) -> Figure:
    """Each statistic of the real posts, against the 95% range of its replicates."""
    table = fit.predictive_check(prior)
    figure, axes = panels(len(table), 2, (4.2, 0.95))
    for ax, (name, row) in zip(axes, table.iterrows(), strict=True):
        range_ = ax.plot(
            row[["low", "high"]], [0, 0], "|-", color=COLOURS[0], linewidth=3, markersize=10
        )
        seen = ax.plot(row["observed"], 0, "D", color=COLOURS[1], markersize=7, clip_on=False)
        ax.set(title=name, yticks=[], xlim=(0, 1.1 * row.max() or 1))
        ax.spines["left"].set_visible(False)
    source = "prior" if prior else "fit"
    labels = ["real posts", f"95% of those replicated from the {source}"]
    figure.legend(seen + range_, labels, loc="outside lower center", ncols=2)
    figure.suptitle("Predictive checks (entropy and information in bits)")
    return figure
