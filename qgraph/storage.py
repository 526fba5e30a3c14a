"""A recommender to and from its file. docs/model-file.md describes the contents."""

from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from qgraph.graph.adjacency import half_step, unit_graph
from qgraph.models.scorers import Filter, ItemWeights, Popularity, Vectors
from qgraph.models.task import Outcome
from qgraph.recommender import Recommender
from recbase.archive import Arrays, expect, expect_ids, expect_shapes, read_archive, write_archive
from recbase.compiled import make_room_to_compile
from recbase.files import PathLike
from recbase.sparse import Sparse

KIND = "qgraph model"
SCORERS: dict[str, tuple[Any, dict[str, str]]] = {  # the axes of each array
    "vectors": (Vectors, {"user": "users width", "item": "items width"}),
    "item_weights": (ItemWeights, {"weights": "items items"}),
    "filter": (
        Filter,
        dict.fromkeys(("entry", "lowpass", "classical", "exit"), "items")
        | {"leading": "items rank", "vectors": "items width", "gains": "width", "series": "terms"},
    ),
    "popularity": (Popularity, {"counts": "items"}),
}


def save(model: Recommender, path: PathLike) -> None:
    scorer = model.outcome.scorer
    kind = next(kind for kind, (type_, _) in SCORERS.items() if isinstance(scorer, type_))
    arrays = {name: getattr(scorer, name) for name in SCORERS[kind][1]}
    for name, matrix in (("train", model.train), ("valid", model.seen - model.train)):
        arrays |= {f"{name}_starts": matrix.indptr, f"{name}_items": matrix.indices.astype("i4")}
    content = {
        "model": model.name,
        "scorer": kind,
        "settings": model.settings,
        "notes": model.outcome.notes,
        "trials": model.trials.to_dict("list"),
        "users": model.users.ids.tolist(),
        "items": model.items.ids.tolist(),
        "titles": None if model.titles is None else model.titles.to_numpy(object, na_value=None),
    }
    write_archive(path, KIND, content, arrays)


def load(path: PathLike) -> Recommender:
    """Open a file that `Recommender.save` wrote. Nothing in it is ever run."""
    make_room_to_compile()
    return read_archive(path, KIND, _build)


def _graph(train: csr_array, settings: dict[str, Any]) -> Sparse:
    expect(0 <= settings["normalisation"] <= 1, "an unusable filter")
    return Sparse.of(unit_graph(train, settings["normalisation"]))


def _build(content: Any, arrays: Arrays) -> Recommender:
    users, items = expect_ids("user", content["users"]), expect_ids("item", content["items"])

    def matrix(name: str) -> csr_array:
        columns, starts = arrays[f"{name}_items"], arrays[f"{name}_starts"]
        ones = csr_array(
            (np.ones(len(columns), np.float32), columns, starts), (len(users), len(items))
        )
        ones.check_format()
        return ones

    train, (scorer, axes) = matrix("train"), SCORERS[content["scorer"]]
    expect_shapes(arrays, axes, users=len(users), items=len(items))
    parts = [jax.device_put(arrays[name].astype(np.float32, copy=False)) for name in axes]
    if scorer is Filter:
        expect(len(arrays["series"]) != 1, "an unusable filter")
        parts.append(_graph(train, content["settings"]) if len(arrays["series"]) else None)
        parts.append(Sparse.of(half_step(train)) if arrays["classical"].any() else None)
    trials, notes = pd.DataFrame(content["trials"]), tuple(map(str, content["notes"]))
    outcome = Outcome(scorer(*parts), dict(content["settings"]), trials, notes)
    titles = None if content["titles"] is None else pd.Series(content["titles"], items.ids, "str")
    seen = train + matrix("valid")
    return Recommender(str(content["model"]), users, items, train, seen, outcome, titles)
