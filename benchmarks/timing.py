"""One measurement in a process of its own, ours and the peers' alike."""

import json
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

TIMED_STEPS = 12  # a longer epoch or fit is timed over this many steps, and scaled


def timed(work, repeats=3, scale=1.0):
    """Seconds for the first call, which compiles or warms up, and for the best later one."""
    seconds = []
    for _ in range(1 + repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    best = min(seconds[1:] or seconds)
    return {"seconds": best * scale, "start-up": max(seconds[0] - best, 0)}


def peak_gb():
    """Of this program alone: on Linux, getrusage would count the parent's memory too."""
    status = Path("/proc/self/status")
    if not status.exists():
        return float("nan")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**20


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run_task(python, module, task, file, options):
    """What `serve` prints, from any Python."""
    command = [python, "-m", f"benchmarks.{module}", task, file, json.dumps(options)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{task} failed:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1])


def serve(tasks, prepare=dict):
    """Run `task(arrays, **options)` as the command line names it, and print the result as JSON."""
    name, file, options = sys.argv[1:]
    del sys.argv[1:]  # RecBole would read them
    result = tasks[name](prepare(np.load(file)), **json.loads(options))
    print("\n" + json.dumps(result | {"GB": peak_gb()}))
