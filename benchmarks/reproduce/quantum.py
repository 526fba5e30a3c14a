"""The quantum-walk paper's table 5 and RQ1 to RQ3, and a search for a walk that helps.

Each data set has one 8:1:1 split, so that no test row is ever a validation row of another seed.
Seeds vary the initial tables and the negatives.
"""

from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import pandas as pd

import qgraph
from benchmarks.store import difference, figure, kept, run, show
from qgraph.data.splits import Split
from qgraph.graph.thinning import largest_overall
from recbase.intervals import paired_table
from recbase.padding import blocks

SEEDS = (0, 1, 2)
DATA: dict[str, tuple[str, int, int | None]] = {
    "gowalla-20": ("gowalla", 20, None),
    "ml-1m-10": ("ml-1m", 10, None),
    "yelp2018-35": ("yelp2018", 35, None),
    "yelp2018-3-25": ("yelp2018", 3, 25),
}
EXACT = {"time": 1.0, "diagonal": "keep"}
MODELS: dict[str, dict[str, Any]] = {
    "LightGCN": {"model": "lightgcn"},
    "BPR": {"model": "bpr"},
    "NGCF": {"model": "ngcf"},
    "Model 1": {"model": "qgcn1"},
    "Model 2": {"model": "qgcn2"},
    "Model 1, exact A_Q": {"model": "qgcn1", **EXACT},
    "Model 2, exact A_Q": {"model": "qgcn2", **EXACT},
    "LightGCN, width 128": {"model": "lightgcn", "width": 128},
}


@cache
def parts(data: str) -> Split:
    name, least, most = DATA[data]
    return qgraph.split(qgraph.dataset(name, min_count=least, max_count=most))


def tested(data: str, label: str, seeds: Iterable[int], options: Any) -> pd.DataFrame:
    """Each user's test metrics under each seed. `options` may be a function that gives them."""

    def compute(seed: int) -> pd.DataFrame:
        train, valid, test = parts(data)
        settings = options() if callable(options) else options
        result = qgraph.evaluate(train, test=test, valid=valid, seed=seed, **settings)
        whole = result.summary[["coverage@10", "gini@10"]].to_dict()
        return result.per_user.assign(**whole, validation=result.model.trials["ndcg@10"].max())

    return pd.concat(kept(f"quantum/{data}/{label} {s}", lambda s=s: compute(s)) for s in seeds)


def table(data: str, seeds: Iterable[int]) -> None:
    results = paired_table({name: tested(data, name, seeds, o) for name, o in MODELS.items()})
    mean, beyond = results["mean"], ("diversity", "novelty", "serendipity", "coverage", "gini")
    rows = {
        name: {
            "Recall@10 / nDCG@10": " / ".join(
                figure(mean[m, name]) for m in ("recall@10", "ndcg@10")
            ),
            "Recall@10 less LightGCN's": difference(results.loc["recall@10", name]),
            **{metric: figure(mean[f"{metric}@10", name], 3) for metric in beyond},
        }
        for name in MODELS
    }
    show(f"Table 5: {data}", rows)


@lru_cache(maxsize=1)
def dense(operator: str) -> Any:
    return qgraph.walk_matrix(parts("gowalla-20").train, operator=operator)


def thinned(zero_diagonal: bool) -> Any:
    """As thin="overall" does, but from the dense matrix at hand, which takes minutes to build."""
    matrix = dense("sampled").copy()
    if zero_diagonal:
        matrix.flat[:: len(matrix) + 1] = 0
    rows = ((block.start, matrix[block]) for block in blocks(*matrix.shape))
    return largest_overall(rows, len(matrix), 2 * len(parts("gowalla-20").train))


def ablations() -> None:
    operators: dict[str, Any] = {
        "Q0 + sampled Q1": lambda: {"operator": dense("sampled")},
        "the same, thinned (RQ3)": lambda: {"operator": thinned(False)},
        "thinned, diagonal zeroed (RQ2)": lambda: {"operator": thinned(True)},
        "Q0 alone (RQ1)": lambda: {"operator": dense("q0")},
        "exact A_Q": lambda: EXACT,
        "classical diffusion": lambda: {"operator": "classical", **EXACT},
    }
    results: dict[str, dict[str, pd.DataFrame]] = {"Model 1": {}, "Model 2": {}}
    for name, options in operators.items():
        for label, by_operator in results.items():
            by_operator[name] = tested(
                "gowalla-20",
                f"{label}, {name}",
                SEEDS[:1],
                lambda o=options, m=label: MODELS[m] | o(),
            )
    rows: dict[str, dict[str, str]] = {name: {} for name in operators}
    for label, by_operator in results.items():
        for name, row in paired_table(by_operator).loc["recall@10"].iterrows():
            rows[name] |= {label: figure(row["mean"]), f"{label} less the first": difference(row)}
    show("RQ1 to RQ3: Recall@10 on gowalla-20", rows)


def search() -> None:
    """Four trials each, on validation rows; then the best of each on the test rows."""
    grids: dict[str, dict[str, Any]] = {
        "lightgcn": {"width": [128], "layers": [2, 3], "penalty": [1.1e-3, 2e-3]},
        "qgcn2": {"layers": [2, 3], "time": [2.0, 10.0]},
    }
    train, valid, _ = parts("gowalla-20")
    results, chosen = {}, {}
    for model, grid in grids.items():
        trials = kept(
            f"quantum/search {model}",
            lambda m=model, g=grid: qgraph.tune(train, m, g, valid=valid).trials,
        )
        chosen[model] = trials[list(grid)].to_dict("records")[0]
        results[model] = tested(
            "gowalla-20", f"tuned {model}", SEEDS[:1], {"model": model, **chosen[model]}
        )
    rows = {
        model: {
            "chosen": chosen[model],
            "Recall@10": figure(row["mean"]),
            "difference": difference(row),
        }
        for model, row in paired_table(results).loc["recall@10"].iterrows()
    }
    show("Model 2 against a LightGCN of its size, both tuned, on gowalla-20", rows)


if __name__ == "__main__":
    run(
        {
            "gowalla": lambda: table("gowalla-20", SEEDS),
            "movielens": lambda: table("ml-1m-10", SEEDS),
            "ablations": ablations,
            "search": search,
            "stand-ins": lambda: [table(data, SEEDS[:1]) for data in list(DATA)[2:]],
        }
    )
