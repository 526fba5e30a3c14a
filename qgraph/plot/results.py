"""How training went, and how models compare."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.ticker import MaxNLocator

from qgraph.recommender import Recommender
from recbase.errors import InputError, require_choice
from recbase.plot.intervals import differences
from recbase.plot.style import Figure, panels, series, short, styled
from recbase.vocabulary import as_list


@styled
def training(models: Recommender | list[Recommender] | Mapping[str, Recommender]) -> Figure:
    """Each epoch's loss and validation nDCG, for a model, a list, or a dict by label."""
    named = list(
        models.items() if isinstance(models, Mapping) else ((m.name, m) for m in as_list(models))
    )
    figure, axes = panels(2, 2, (4.8, 3.1))
    lines = []
    for at, (label, model) in enumerate(named):
        if "epoch" not in model.trials:
            raise InputError(f"{label} is not trained, so it has no epochs. See its .trials.")
        curves, every = model.trials.set_index("epoch"), max(len(model.trials) // 10, 1)
        for ax, (name, curve), title in zip(
            axes, curves.items(), ("Training", "Validation"), strict=True
        ):
            (line,) = ax.plot(curve, markevery=every, **series(at))
            ax.set(title=title, xlabel="epoch", ylabel=name)
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        lines.append(line)
    figure.legend(lines, [short(label) for label, _ in named], loc="outside right upper")
    return figure


def _metric(table: pd.DataFrame, name: str) -> str:
    """`recall@10` for `recall`, with the table's first k."""
    known = list(table.index.unique("metric"))
    name = next((each for each in known if each.startswith(f"{name}@")), name)
    require_choice("A metric", name, known)
    return name


@styled
def comparison(table: pd.DataFrame, metric: Any = ("recall", "ndcg")) -> Figure:
    """From `qgraph.compare`: every model's mean, and its difference from the first."""
    return differences(table.loc[[_metric(table, name) for name in as_list(metric)]], "mean")


@styled
def diversity(
    table: pd.DataFrame, accuracy: str = "recall", against: Any = ("diversity", "novelty")
) -> Figure:
    """From `qgraph.compare`: each model's accuracy against how varied or unusual its lists are."""
    accuracy, means = _metric(table, accuracy), table["mean"]
    others = [_metric(table, name) for name in as_list(against)]
    figure, axes = panels(len(others), 3, (4.6, 3.4), sharey=True)
    for ax, other in zip(axes, others, strict=True):
        points = {
            short(model): ax.scatter(means[other, model], value, 60, **series(at))
            for at, (model, value) in enumerate(means[accuracy].items())
        }
        ax.set(title=f"Accuracy against {other.partition('@')[0]}", xlabel=other)
        ax.margins(0.12)
    axes[0].set_ylabel(accuracy)
    figure.legend(points.values(), points, loc="outside right upper")
    return figure
