"""The default recommender beside tuned EASE and tuned ALS, and on the standard large splits.

The sets that have no name in `qgraph.dataset` are used if $UEM_QGRAPH_DATA holds their folders.
"""

import os
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import qgraph
from benchmarks.ours import FIXED_WALK
from benchmarks.speed import run_task, split_arrays
from benchmarks.store import difference, figure, kept, run, show
from benchmarks.timing import peak_gb
from recbase.intervals import paired_table
from recbase.metrics import accuracy
from recbase.search import climb

# The source, the least count, and the number of splits.
SMALL = {
    "ml-1m-10": ("ml-1m", 10, 3),
    "gowalla-20": ("gowalla", 20, 3),
    "yelp2018-35": ("yelp2018", 35, 1),
    "amazon-book-kgat-20": ("amazon-book-kgat", 20, 1),
    "ml-latest-small": ("ml-latest-small", 1, 1),
    "ml-100k": ("recbole-ml-100k", 1, 1),
    "amazon-beauty-5core": ("amazon-beauty-5core", 1, 1),
}
ALS_LADDERS = {
    "regularization": [1.0, 3.0, 10.0, 30.0, 100.0, 300.0],
    "alpha": [1.0, 2.0, 5.0, 15.0, 40.0],
    "factors": [32, 64, 128, 256],
}


@cache
def read(source, least):
    if source in ("ml-1m", "gowalla", "yelp2018"):
        return qgraph.dataset(source, min_count=least)
    root = os.environ.get("UEM_QGRAPH_DATA")
    folder = root and next(Path(root).rglob(source), None)
    return qgraph.read_interactions(folder, min_count=least) if folder else None


def measured(lists, part):
    users = np.flatnonzero(np.diff(part.matrix.indptr))
    return pd.DataFrame(accuracy(lists[users], part.matrix[users], [10]), part.users.ids[users])


def tuned_als(data, seed):
    parts, python, lists = qgraph.split(data, seed=seed), f"{os.environ['PEERS']}/bin/python", {}
    with tempfile.TemporaryDirectory() as folder:
        file, output = f"{folder}/data.npz", f"{folder}/lists.npy"
        np.savez(file, **split_arrays(parts))

        def ndcg(settings):
            run_task(python, "peers.graphs", "als_lists", file, settings | {"output": output})
            for_validation, lists[str(settings)] = np.load(output)
            return measured(for_validation, parts.valid)["ndcg@10"].mean()

        start = {"regularization": 30.0, "alpha": 5.0, "factors": 64}
        best = climb(ndcg, ALS_LADDERS, start, "ndcg", False, rounds=2)[0]
    return measured(lists[str(best)], parts.test)


def small():
    rows = {}
    for name, (source, least, splits) in SMALL.items():
        if (data := read(source, least)) is None:
            continue
        fits = {
            m: lambda s, m=m, d=data: qgraph.evaluate(d, m, seed=s).per_user
            for m in ("walk", "ease")
        }
        if splits == 1:
            fits["als"] = lambda s, d=data: tuned_als(d, s)
        results = {
            model: [
                kept(f"walk/{name}/{model} {s}", lambda s=s, f=fit: f(s)) for s in range(splits)
            ]
            for model, fit in fits.items()
        }
        walk = pd.concat(results["walk"]).mean()
        rows[name] = {"walk": f"{figure(walk['recall@10'])} / {figure(walk['ndcg@10'])}"}
        for model in list(fits)[1:]:
            pair = {m: pd.concat(results[m])[["recall@10"]] for m in (model, "walk")}
            table = paired_table(pair).loc["recall@10"]
            rows[name] |= {
                model: figure(table.loc[model, "mean"]),
                f"walk less {model}": difference(table.loc["walk"]),
            }
    show("Recall@10 (and the walk's nDCG@10)", rows)


def fixed():
    """The settings that `make bench` times, which must not buy their speed with accuracy."""
    data = read("ml-1m", 10)
    results = {
        "tuned ALS": kept("walk/ml-1m-10/als 0", lambda: tuned_als(data, 0)),
        "walk": qgraph.evaluate(data, **FIXED_WALK).per_user,
    }
    means = {name: frame[["recall@10", "ndcg@10"]].mean() for name, frame in results.items()}
    show("Fixed settings", {name: mean.map(figure).to_dict() for name, mean in means.items()})


def large():
    def compute(name):
        result = qgraph.evaluate(
            qgraph.dataset(name, "train"), test=qgraph.dataset(name, "test"), k=20
        )
        scores = result.summary[["recall@20", "ndcg@20"]].map(figure).to_dict()
        return pd.DataFrame(
            [scores | result.model.settings | {"peak GB so far": f"{peak_gb():.1f}"}]
        )

    names = ("gowalla", "yelp2018")
    show(
        "The standard splits",
        {n: kept(f"walk/{n}", lambda n=n: compute(n)).iloc[0].to_dict() for n in names},
    )


if __name__ == "__main__":
    run({"large": large, "small": small, "fixed": fixed})
