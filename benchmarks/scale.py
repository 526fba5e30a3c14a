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


def measure(job, rows, repeats):
    return timed(job(rows), repeats) | {"GB": peak_gb()}


def compare(job, rows):
    """The large job runs once, and is taken to compile for as long as the small one."""
    small, large = (
        in_fresh_process(measure, job, rows, 1),
        in_fresh_process(measure, job, 10 * rows, 0),
    )
    first, compiling = small["seconds"] + small["start-up"], small["start-up"]
    return {
        "rows": f"{rows / 1e6:g}M, {rows / 1e5:g}M",
        "seconds": f"{first:.1f}, {large['seconds']:.1f}",
        "times the time": f"{large['seconds'] / first:.1f}",
        "less compilation": f"{(large['seconds'] - compiling) / small['seconds']:.1f}",
        "peak GB": f"{small['GB']:.1f}, {large['GB']:.1f}",
    }


if __name__ == "__main__":
    chosen = [name for name in JOBS if any(word in name for word in sys.argv[1:] or [""])]
    show("Scale, from a DataFrame", {name: compare(*JOBS[name]) for name in chosen})
