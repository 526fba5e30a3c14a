"""Our side of each contest, and the peers that share our environment."""

import tempfile
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pyarrow.csv

import qgraph
import uem
from benchmarks.timing import TIMED_STEPS, serve, timed


def interactions(data):
    return qgraph.read_interactions(pd.DataFrame(data["train"].T))


def posts(data):
    columns = {name: data[name] for name in ("user", "place", "time")}
    words = data["activity"].reshape(len(data["user"]), -1).tolist()
    return uem.read_posts(pd.DataFrame(columns).assign(words=words))


def epoch(data, model, batch_size):
    """The whole graph propagates; a long epoch is timed on a sample of its batches."""
    from qgraph.models.trained import build_network
    from qgraph.models.training import TrainingSettings, train

    whole, settings = interactions(data), TrainingSettings(batch_size=batch_size, patience=None)
    rows = min(len(whole), 2 * TIMED_STEPS * batch_size)
    sample = whole.select(np.random.default_rng(0).permutation(len(whole)) < rows)
    epochs = train(
        build_network(model, whole.matrix, None, settings), sample.matrix, settings, None, 0
    )
    next(epochs)
    return timed(lambda: next(epochs), 2, len(whole) / rows)


def walk_fit_and_recommend(data):
    whole = interactions(data)
    fixed = {"damping": 0.02, "popularity": 0.2, "power": 1, "lowpass": 0}
    return timed(lambda: qgraph.fit(whole, **fixed).recommend(), 2)


def recommend_from_vectors(data):
    return timed(qgraph.fit(interactions(data), "bpr", epochs=3, patience=None).recommend)


def fit_posts(data, **options):
    """Once, so compilation is included."""
    read = posts(data)
    return timed(lambda: uem.fit(read, **options), repeats=0)


def sweep(data, method):
    from uem.inference import cavi, gibbs
    from uem.inference.problem import Effort, Problem

    problem = Problem.of(posts(data), "st", 10, 1.0, 0)
    counts = jax.device_put(cavi.starting_counts(problem, Effort(1, 1, 0), 0))
    fixed = problem.blocks, problem.rows, problem.layout.shapes
    state = gibbs.State(jax.random.key(0), counts, counts)
    step = {
        "cavi": lambda: cavi.sweep(counts, *fixed, 0.0),
        "gibbs": lambda: gibbs.sweep(state, *fixed),
    }
    return timed(lambda: jax.block_until_ready(step[method]()), TIMED_STEPS)


def read_file(_, kind, rows, bare):
    """A clean CSV, by our reader or by `pandas.read_csv` and factorising its columns."""
    random = np.random.default_rng(0)
    user, item = (
        np.sort(random.integers(rows // 100, size=rows)),
        random.integers(50_000, size=rows),
    )
    seconds = random.integers(10**9, 17 * 10**8, rows)
    if kind == "interactions":
        columns = {
            "userId": user,
            "movieId": item,
            "rating": random.integers(1, 11, rows) / 2,
            "timestamp": seconds,
        }
        read = qgraph.read_interactions
    else:
        tags = np.array(
            [
                ";".join(f"tag{n}" for n in row)
                for row in random.integers(5000, size=(rows // 2, 3))
            ],
            object,
        )
        columns = {
            "user": user,
            "time": seconds.astype("M8[s]"),
            "place": item,
            "tags": random.choice(tags, rows),
        }
        read = uem.read_posts
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "table.csv"
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(pyarrow.table(columns), file, options)
        del columns
        if bare:
            return timed(
                lambda: [pd.factorize(column) for _, column in pd.read_csv(file).items()], 1
            )
        return timed(lambda: read(file), 1)


if __name__ == "__main__":
    serve(globals())
