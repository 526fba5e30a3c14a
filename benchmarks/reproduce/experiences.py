"""The UEM paper's ablation on Kyoto, and the default beside the baselines in six cities."""

from functools import cache

import numpy as np
import pandas as pd

import uem
from benchmarks.store import RESULTS, difference, figure, kept, run, show
from recbase.intervals import paired_comparison
from uem.evaluation.baselines import LADDERS
from uem.evaluation.protocol import Evaluation
from uem.model.spec import VARIANTS

CITIES = ("osaka", "delhi", "perth", "toronto", "edinburgh", "kyoto")
SEEDS = (3, 4, 5)
GROUPS = [4, 6, 8, 10, 12, 14]
FIGURE_4 = ["activity | user", "activity | user, place"]
city = cache(uem.dataset)


def ablation_result(split):
    def compute(model):
        options = {"questions": FIGURE_4, "baselines": model == "b", "preset": "paper"}
        return uem.evaluate(city("kyoto"), model, GROUPS, split=split, **options).per_query

    rows = pd.concat(kept(f"uem/ablation {split} {m}", lambda m=m: compute(m)) for m in VARIANTS)
    return Evaluation(rows, pd.DataFrame(), pd.Series())


def ablation():
    rows = {}
    for split in ("photo", "visit"):
        result = ablation_result(split)
        picture = uem.plot.ablation(result)
        picture.suptitle(f"Kyoto, {split} split")
        picture.savefig(RESULTS / f"ablation-{split}.png", dpi=90)
        ten = result.per_query[result.per_query["groups"].fillna(10) == 10]
        for (model, question), recall in (
            ten.groupby(["family", "question"])["recall"].mean().items()
        ):
            rows.setdefault(model, {})[f"{split}: {question.replace('|', 'given')}"] = figure(
                recall, 3
            )
    show("Kyoto, the paper's settings, 10 groups: Recall@10", rows)


def leak():
    rows = {}
    for name in CITIES:
        train, test, _ = uem.split(city(name), "photo")
        rows[name] = {"share": f"{test.visited.multiply(train.visited).nnz / test.visited.nnz:.0%}"}
    show("Test visits of the photo split that are in its training posts too", rows)


def per_query(name, split, seeds):
    def compute(seed):
        models = {"default": {}} | ({} if split == "user" else {"paper": {"preset": "paper"}})
        return uem.evaluate(city(name), models, split=split, seed=seed).per_query

    return pd.concat(
        kept(f"uem/{name} {split} {seed}", lambda s=seed: compute(s)) for seed in seeds
    )


def mean_over_cities(frames, question, reference):
    """Cities count alike, and their errors are independent."""
    tables = []
    for frame in frames:
        rows = frame[frame["question"] == question]
        columns = {model: part.set_index("user")["recall"] for model, part in rows.groupby("model")}
        tables.append(paired_comparison(pd.DataFrame(columns), reference))
    mean = sum(tables) / len(tables)
    margin = np.sqrt(sum((t["high"] - t["difference"]) ** 2 for t in tables)) / len(tables)
    return mean.assign(low=mean["difference"] - margin, high=mean["difference"] + margin)


def cities(split, seeds):
    frames, rows = {name: per_query(name, split, seeds) for name in CITIES}, {}
    rival = "default, no history" if split == "user" else "paper"
    for question in frames["kyoto"]["question"].unique():
        against_rival = mean_over_cities(frames.values(), question, rival)
        means = against_rival["mean"]
        against_best = mean_over_cities(frames.values(), question, means[list(LADDERS)].idxmax())
        rows[question.replace("|", "given")] = {
            **means[[*LADDERS, rival, "default"]].map(figure),
            "default less best baseline": difference(against_best.loc["default"]),
            f"default less {rival.removeprefix('default, ')}": difference(
                against_rival.loc["default"]
            ),
        }
    show(f"Recall, mean over six cities, {split} split", rows)
    if split != "user":
        by_city = {
            name: f.groupby(["question", "model"], sort=False)["recall"].mean().unstack(sort=False)
            for name, f in frames.items()
        }
        cells = {
            name: {
                question.replace("|", "given"): " / ".join(
                    figure(v, 3) for v in (row["default"], row["paper"], row[list(LADDERS)].max())
                )
                for question, row in table.iterrows()
            }
            for name, table in by_city.items()
        }
        show(f"Recall of default / paper / best baseline, {split} split", cells)


if __name__ == "__main__":
    run(
        {
            "visit": lambda: cities("visit", SEEDS),
            "ablation": ablation,
            "leak": leak,
            "photo": lambda: cities("photo", SEEDS[:1]),
            "user": lambda: cities("user", SEEDS[:1]),
        }
    )
