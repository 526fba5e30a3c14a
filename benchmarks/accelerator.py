"""A GPU beside the CPU of the same machine, on simulated data: `make bench-gpu`."""

import sys

import jax

import qgraph
import uem
from benchmarks import ours, synthetic
from benchmarks.store import show
from benchmarks.timing import in_fresh_process

SETUPS = {
    "CPU": {"jax_platforms": "cpu"},
    "GPU": {},
    "GPU, cuSPARSE": {"jax_bcoo_cusparse_lowering": True},
}
TASKS = {
    "LightGCN epoch": (ours.epoch, {"model": "lightgcn", "batch_size": 32_768}),
    "NGCF epoch": (ours.epoch, {"model": "ngcf", "batch_size": 32_768}),
    "exact A_Q": (ours.exact_walk, {}),
    "walk: fit and top 10": (ours.walk_fit_and_recommend, {}),
    "top 10 from vectors": (ours.recommend_from_vectors, {}),
    **{f"{method} sweep": (ours.sweep, {"method": method}) for method in ("cavi", "gibbs")},
}


def measure(setup, task, options, rows):
    for name, value in setup.items():
        jax.config.update(name, value)
    if task is ours.sweep:
        data = uem.read_posts(synthetic.posts(rows, vocabulary=2000))
    else:
        data = qgraph.read_interactions(synthetic.interactions(rows))
    result, memory = task(data, **options), jax.devices()[0].memory_stats()
    peak = f", {memory['peak_bytes_in_use'] / 2**30:.1f} GB" if memory else ""
    return f"{result['seconds']:.3g} (+{result['start-up']:.1f}){peak}"


def gpu_name():
    return jax.devices()[0].device_kind if jax.default_backend() == "gpu" else None


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 400_000
    gpu = in_fresh_process(gpu_name)  # this process must not take the GPU's memory
    setups = SETUPS if gpu else {"CPU": SETUPS["CPU"]}
    table = {
        name: {
            label: in_fresh_process(measure, setup, *task, rows) for label, setup in setups.items()
        }
        for name, task in TASKS.items()
    }
    show(f"{gpu or 'No GPU found'}: seconds (and what the first call adds), {rows:,} rows", table)
