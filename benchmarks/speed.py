"""Ours beside each peer, one after the other, each in a fresh process."""

import argparse
import json
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import qgraph
import uem
from benchmarks.store import show
from benchmarks.timing import run_task
from uem.data.posts import FIELDS

PYRO = ("Pyro, 5,000 steps", "topics", "pyro_recipe", {})
LDA = ("tomotopy LDA", "topics", "lda_sweep", {})


def recbole(model, batch_size):
    return "RecBole", "graphs", "recbole_epoch", {"model": model, "batch_size": batch_size}


def epoch(model, data="ml-1m", batch_size=32_768, peer=None):
    task = "epoch", {"model": model.lower(), "batch_size": batch_size}
    geometric = "PyG", "graphs", "geometric_epoch", {"batch_size": batch_size}
    return data, task, geometric if peer == "PyG" else recbole(model, batch_size)


def reading(kind, rows):
    options = {"kind": kind, "rows": rows}
    return (
        "nothing",
        ("read_file", options | {"bare": False}),
        ("bare pandas", None, "read_file", options | {"bare": True}),
    )


# The data; our task and its options; the peer's name, module, task and options.
CONTESTS = {
    **{
        f"LightGCN epoch, {data}, batch {size:,}, {peer}": epoch("LightGCN", data, size, peer)
        for peer in ("RecBole", "PyG")
        for data in ("ml-1m", "gowalla")
        for size in (2048, 32_768)
    },
    "BPR epoch": epoch("BPR"),
    "NGCF epoch": epoch("NGCF"),
    "LightGCN, from the file to the paper's accuracy": (
        "ml-1m",
        ("reach_the_paper", {}),
        recbole("LightGCN", 2048),
    ),
    "exact A_Q": (
        "ml-1m",
        ("exact_walk", {}),
        ("eigh of the whole adjacency", None, "whole_eigh", {}),
    ),
    "walk, fixed settings: fit and top 10": (
        "ml-1m",
        ("walk_fit_and_recommend", {}),
        ("implicit ALS", "graphs", "als_fit_and_recommend", {}),
    ),
    "top 10 from vectors": (
        "ml-1m",
        ("recommend_from_vectors", {}),
        ("implicit", "graphs", "als_recommend", {}),
    ),
    "ST-UEM, one cavi start": ("kyoto", ("fit_posts", {"preset": "paper"}), PYRO),
    "ST-UEM, one svi start": ("kyoto", ("fit_posts", {"preset": "paper", "method": "svi"}), PYRO),
    "default uem.fit, with its search": ("kyoto", ("fit_posts", {}), PYRO),
    "cavi sweep": ("kyoto", ("sweep", {"method": "cavi"}), LDA),
    "Gibbs sweep": ("kyoto", ("sweep", {"method": "gibbs"}), LDA),
    **{
        f"reading {rows // 10**6}M {kind}": reading(kind, rows)
        for kind in ("interactions", "posts")
        for rows in (10**6, 10**7)
    },
}


def split_arrays(split):
    pairs = {name: np.stack([part.user, part.item]) for name, part in split._asdict().items()}
    return pairs | {"shape": split.train.shape}


def arrays(name):
    if name == "ml-1m":
        return split_arrays(qgraph.split(qgraph.dataset(name, min_count=10)))
    if name == "gowalla":
        data = qgraph.dataset(name, "train")
        return {"train": np.stack([data.user, data.item]), "shape": data.shape}
    posts = uem.dataset(name) if name == "kyoto" else None
    return {field: posts.rows(field) for field in FIELDS} if posts else {}


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="the Python of the peers' environment")
    parser.add_argument("only", nargs="*", help="run only contests whose names hold one of these")
    arguments, rows = parser.parse_args(), {}

    @cache
    def measure(data, module, task, options):
        file = folder / f"{data}.npz"
        if not file.exists():
            np.savez(file, **arrays(data))
        python, module = (
            (arguments.peers, f"peers.{module}") if module else (sys.executable, "ours")
        )
        return run_task(python, module, task, file, json.loads(options))

    for name, (data, (task, options), (peer, module, peer_task, peer_options)) in CONTESTS.items():
        if not arguments.only or any(word in name for word in arguments.only):
            ours = measure(data, None, task, json.dumps(options))
            theirs = measure(data, module, peer_task, json.dumps(peer_options))
            rows[name] = {
                "ours, s": f"{ours['seconds']:.3g}",
                "first call adds, s": f"{ours['start-up']:.1f}" if ours["start-up"] else "included",
                "peer": peer,
                "peer, s": f"{theirs['seconds']:.3g}",
                "times faster": f"{theirs['seconds'] / ours['seconds']:.3g}",
                "peak GB, ours / peer": f"{ours['GB']:.1f} / {theirs['GB']:.1f}",
            }
            print(name, rows[name], file=sys.stderr, flush=True)
    show("Speed", rows)
    print("\nRecBole's epochs and Pyro's 5,000 steps are timed over a few steps, and scaled.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
