"""A GPU beside the CPU of the same machine, and beside a peer, on simulated data."""

import argparse
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np

import qgraph
import uem
from benchmarks import ours, synthetic
from benchmarks.store import show
from benchmarks.timing import in_fresh_process, run_task

TASKS = {
    **{
        f"LightGCN epoch, batch {size:,}": (ours.epoch, {"model": "lightgcn", "batch_size": size})
        for size in (2048, 32_768)
    },
    "NGCF epoch": (ours.epoch, {"model": "ngcf", "batch_size": 32_768}),
    "exact A_Q": (ours.exact_walk, {}),
    "walk: fit and top 10": (ours.walk_fit_and_recommend, {}),
    "top 10 from vectors": (ours.recommend_from_vectors, {}),
    "cavi sweep": (ours.sweep, {"method": "cavi"}),
    "Gibbs sweep": (ours.sweep, {"method": "gibbs"}),
}


def interactions(rows):
    return qgraph.read_interactions(synthetic.interactions(rows))


def measure(platform, task, options, rows):
    jax.config.update("jax_platforms", platform)
    posts = task is ours.sweep
    data = uem.read_posts(synthetic.posts(rows, vocabulary=2000)) if posts else interactions(rows)
    result, memory = task(data, **options), jax.devices()[0].memory_stats()
    return result | {"GB": memory["peak_bytes_in_use"] / 2**30 if memory else None}


def geometric(python, rows, batch_size):
    data, options = interactions(rows), {"batch_size": batch_size, "device": "cuda"}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "data.npz"
        np.savez(file, train=np.stack([data.user, data.item]), shape=data.shape)
        return run_task(python, "peers.graphs", "geometric_epoch", file, options)["seconds"]


def compare(task, options, rows, peers):
    cpu, gpu = (in_fresh_process(measure, name, task, options, rows) for name in ("cpu", None))
    row = {
        "GPU, s": f"{gpu['seconds']:.3g}",
        "first call adds, s": f"{gpu['start-up']:.1f}",
        "GPU's peak GB": f"{gpu['GB']:.2f}",
        "CPU, s": f"{cpu['seconds']:.3g}",
        "times faster": f"{cpu['seconds'] / gpu['seconds']:.3g}",
    }
    if peers and options.get("model") == "lightgcn":
        seconds = geometric(peers, rows, options["batch_size"])
        row["PyG on the GPU, s"] = f"{seconds:.3g}"
        row["times faster than PyG"] = f"{seconds / gpu['seconds']:.3g}"
    print(row, file=sys.stderr, flush=True)
    return row


def gpu_name():
    return jax.devices()[0].device_kind if jax.default_backend() == "gpu" else None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=400_000)
    parser.add_argument("--peers", help="a Python that has PyTorch Geometric with CUDA")
    given = parser.parse_args()
    # This process must not take the GPU's memory.
    gpu = in_fresh_process(gpu_name) or sys.exit("JAX finds no GPU.")
    table = {name: compare(*task, given.rows, given.peers) for name, task in TASKS.items()}
    show(f"{gpu}, {given.rows:,} rows", table)
