"""Everything else that a user calls, on a small and a large model, in Python and as a command."""

import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import qgraph
import uem
from benchmarks import synthetic
from benchmarks.store import show
from benchmarks.timing import in_fresh_process, timed

WALK = {"damping": 0.02, "popularity": 0.1, "power": 2, "lowpass": 0}


def command(line):
    program, *arguments = line.split()
    path = Path(sys.executable).with_name(program)
    return lambda: subprocess.run([path, *arguments], check=True, capture_output=True)


def uem_calls(size):
    read = uem.dataset("osaka") if size == "small" else uem.read_posts(synthetic.posts(200_000))
    train, test, _ = uem.split(read)
    fit = uem.fit(train, "st", preset="paper", restarts=4, steps=10, centred=True)
    users, place = train.ids["user"].ids, train.ids["place"].ids[0]
    python = {
        "one activity query": lambda: fit.recommend("activity", user=users[0], place=place),
        "one experience query": lambda: fit.recommend(user=users[0]),
        "another k and batch size": lambda: fit.recommend(user=users[:3], k=50),
        "a new visitor": lambda: fit.recommend("place", history=[place]),
        "places for 400 users": lambda: fit.recommend("place", user=users[:400]),
        "experiences for 400 users": lambda: fit.recommend(user=users[:400]),
        "log_likelihood": lambda: fit.log_likelihood(test),
        "diagnose": fit.diagnose,
        "save": lambda: fit.save("model"),
        "load": lambda: uem.load("model"),
    }
    return python, [f"recommend model --user {users[0]}", "report model -o page"]


def qgraph_calls(size):
    data = qgraph.dataset("ml-1m" if size == "small" else "gowalla")
    train, _, test = qgraph.split(data)
    model, users, items = qgraph.fit(train, **WALK), data.users.ids, data.items.ids
    python = {
        "one user": lambda: model.recommend(users[0]),
        "another k and batch size": lambda: model.recommend(users[:3], k=50),
        "a new user": lambda: model.recommend(history=items[:5]),
        "1,000 users": lambda: model.recommend(users[:1000]),
        "evaluate 1,000 users": lambda: (
            qgraph.evaluate(test.select(test.user < 1000), model).summary
        ),
        "save": lambda: model.save("model"),
        "load": lambda: qgraph.load("model"),
    }
    return python, [f"recommend model --user {users[0]}"]


def measure(package, size):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        python, lines = {"uem": uem_calls, "qgraph": qgraph_calls}[package](size)
        cells = {}
        for name, call in python.items():
            result = timed(call, repeats=1)
            cells[name] = f"{result['seconds']:.2g} (+{result['start-up']:.1f})"
        commands = {f"`import {package}`": f"python -c __import__('{package}')"}
        commands |= {
            f"`{package} {line.split()[0]}`": f"{package} {line}" for line in ["--help", *lines]
        }
        for name, line in commands.items():
            cells[name] = f"{timed(command(line), repeats=0)['seconds']:.2g}"
        return cells


if __name__ == "__main__":
    for package in sys.argv[1:] or ("uem", "qgraph"):
        small, large = (in_fresh_process(measure, package, size) for size in ("small", "large"))
        rows = {name: {"small": small[name], "large": large[name]} for name in small}
        show(f"{package}: seconds when warm (and what the first call adds)", rows)
