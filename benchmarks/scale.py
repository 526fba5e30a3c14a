"""What ten times the rows costs, each job in a fresh process. Name some to run only those."""

import sys

import qgraph
import uem
from benchmarks import synthetic
from benchmarks.store import show
from benchmarks.timing import in_fresh_process, peak_gb, timed

WALK = {"damping": 0.02, "popularity": 0.1, "power": 1, "lowpass": 0, "way": "chebyshev"}


def lightgcn(rows):
    frame = synthetic.interactions(rows)
    return lambda: qgraph.fit(frame, "lightgcn", epochs=2, patience=None)


def walk(rows):
    frame = synthetic.interactions(rows)
    return lambda: qgraph.fit(frame, **WALK).recommend(range(256))


def st_uem(count):
    frame = synthetic.posts(count)
    return lambda: uem.fit(frame, preset="paper", steps=5, warmup=5).recommend(
        user=frame["user"][0]
    )


JOBS = {
    "LightGCN, two epochs": (lightgcn, 10**6),
    "walk, and lists for 256 users": (walk, 10**6),
    "ST-UEM, ten sweeps and an experience query": (st_uem, 500_000),
}


def measure(job, rows):
    return timed(job(rows), repeats=0)["seconds"], peak_gb()


if __name__ == "__main__":
    table = {}
    for name, (job, rows) in JOBS.items():
        if any(word in name for word in sys.argv[1:] or [""]):
            (time, memory), (longer, more) = (
                in_fresh_process(measure, job, n) for n in (rows, 10 * rows)
            )
            table[name] = {
                "rows": f"{rows / 1e6:g}M, {rows / 1e5:g}M",
                "seconds": f"{time:.1f}, {longer:.1f}",
                "times the time": f"{longer / time:.1f}",
                "peak GB": f"{memory:.1f}, {more:.1f}",
                "times the memory": f"{more / memory:.1f}",
            }
    show("Scale, from a DataFrame, compilation included", table)
