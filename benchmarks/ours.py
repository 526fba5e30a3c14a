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
from recbase.devices import ONE_DEVICE
from recbase.metrics import accuracy

FIXED_WALK = {"damping": 0.01, "popularity": 0.2, "power": 1, "lowpass": 0}


def prepare(arrays):
    """The interactions or posts that the peer is given as arrays."""
    if "train" in arrays:
        return qgraph.read_interactions(pd.DataFrame(arrays["train"].T))
    if "place" in arrays:
        columns = {name: arrays[name] for name in ("user", "place", "time")}
        words = arrays["activity"].reshape(len(columns["user"]), -1).tolist()
        return uem.read_posts(pd.DataFrame(columns).assign(words=words))
    return None


def _epochs(data, sample, model, **options):
    from qgraph.models.trained import DEFAULTS, build_network
    from qgraph.models.training import TrainingSettings, train

    settings = TrainingSettings(**DEFAULTS[model], **options, patience=None)
    network = build_network(model, data.matrix, None, settings, ONE_DEVICE)
    epochs = train(network, sample.matrix, settings, None, 0)
    next(epochs)
    return epochs


def epoch(data, model, batch_size):
    """The whole graph propagates; a long epoch is timed on a sample of its batches."""
    rows = min(len(data), 4 * TIMED_STEPS * batch_size)
    sample = data.select(np.random.default_rng(0).permutation(len(data)) < rows)
    epochs = _epochs(data, sample, model, batch_size=batch_size)
    return timed(lambda: next(epochs), 2, len(data) / rows)


def reach_the_paper(_):
    """From MovieLens's file until the paper's Recall@10 and nDCG@10, checked after every epoch."""

    def work():
        from qgraph.models.scorers import rank

        train, valid, test = qgraph.split(qgraph.dataset("ml-1m", min_count=10))
        seen, users = train.matrix + valid.matrix, np.arange(len(train.users))
        for run in _epochs(train, train, "lightgcn"):
            lists = rank(run.best, train.matrix, users, 10, seen).columns
            recall, ndcg = accuracy(lists, test.matrix, [10], ["recall", "ndcg"]).values()
            if recall.mean() >= 0.1744 and ndcg.mean() >= 0.2688:
                return
        raise RuntimeError("LightGCN never reached the paper's accuracy.")

    return timed(work, repeats=0)


def exact_walk(data):
    return timed(lambda: qgraph.walk_matrix(data), 1)


def whole_eigh(data):
    from qgraph.graph.adjacency import adjacency

    dense = adjacency(data.matrix).astype(np.float32).toarray()
    return timed(lambda: jax.block_until_ready(jax.numpy.linalg.eigh(dense)), repeats=0)


def walk_fit_and_recommend(data):
    return timed(lambda: qgraph.fit(data, **FIXED_WALK).recommend())


def recommend_from_vectors(data):
    return timed(qgraph.fit(data, "bpr", epochs=3, patience=None).recommend)


def fit_posts(posts, **options):
    """Once, so compilation is included."""
    return timed(lambda: uem.fit(posts, **options), repeats=0)


def sweep(posts, method):
    from uem.inference import cavi, gibbs
    from uem.inference.problem import Effort, Problem

    problem = Problem.of(posts, "st", 10, 1.0, 0)
    counts = jax.device_put(cavi.starting_counts(problem, Effort(1, 1, 0), 0, tries=1))
    jax.clear_caches()  # so that the first call compiles
    fixed, count = (problem.blocks, problem.rows, problem.layout.shapes), cavi.SWEEPS_A_CALL
    start = cavi.State.of(counts, 0)
    state = gibbs.State(jax.random.key(0), counts, counts)
    work = {
        "cavi": lambda: cavi.sweeps(start, *fixed, 0, count, -np.inf),
        "gibbs": lambda: gibbs.sweeps(state, *fixed, count),
    }
    return timed(lambda: jax.block_until_ready(work[method]()), scale=1 / count)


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
    serve(globals(), prepare)
