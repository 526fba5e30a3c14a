"""Models against each other and against the baselines."""

from itertools import product
from typing import Any

from recbase.errors import InputError, require_choice
from recbase.plot.intervals import differences
from recbase.plot.style import GREY, Figure, panels, series, short, styled
from recbase.vocabulary import as_list
from uem.evaluation.baselines import LADDERS
from uem.evaluation.protocol import METRICS, Evaluation


@styled
def comparison(result: Evaluation, metric: str = "recall", reference: str | None = None) -> Figure:
    """For each question, every model's mean and its difference from the best baseline."""
    return differences(result.compare(metric, reference), metric)


@styled
def ablation(
    result: Evaluation,
    questions: Any = ("activity | user", "activity | user, place"),
    metric: Any = ("precision", "recall"),
) -> Figure:
    """The paper's figure 4: each model's accuracy against its number of groups."""
    rows, cells = result.per_query, list(product(as_list(questions), as_list(metric)))
    if rows["groups"].nunique() < 2:
        raise InputError("An ablation needs a sweep, such as uem.evaluate(posts, groups=[4, 8]).")
    figure, axes = panels(len(cells), 4, (3, 3.1))
    for ax, (question, measure) in zip(axes, cells, strict=True):
        require_choice("A question", question, rows["question"].unique())
        require_choice("A metric", measure, METRICS)
        asked, lines = rows[rows["question"] == question], {}
        for at, (name, own) in enumerate(
            asked.dropna(subset="groups").groupby("family", sort=False)
        ):
            (lines[short(name)],) = ax.plot(own.groupby("groups")[measure].mean(), **series(at))
        for name, dashes in zip(LADDERS, (":", "--"), strict=True):
            if len(values := asked.loc[asked["model"] == name, measure]):
                lines[name] = ax.axhline(values.mean(), color=GREY, linestyle=dashes)
        ax.set(title=question, xlabel="groups", ylabel=f"{measure}@{asked['k'].iloc[0]}")
        ax.set_xticks(asked["groups"].dropna().unique())
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=6)
    return figure
