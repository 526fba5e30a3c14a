"""Results as Markdown tables, and kept on disk so that a study that is stopped can go on."""

import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from recbase.files import atomic_write

RESULTS = Path("results")


def kept(name: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    path = RESULTS / f"{name}.parquet"
    if not path.exists():
        began, frame = time.perf_counter(), compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            frame.to_parquet(file)
        print(f"{name}: {time.perf_counter() - began:.0f} s", file=sys.stderr, flush=True)
    return pd.read_parquet(path)


def figure(value: float, digits: int = 4, sign: str = "") -> str:
    return f"{value:{sign}.{digits}f}".replace("0.", ".", int(abs(value) < 1))


def difference(row: pd.Series, digits: int = 4) -> str:
    """A row of `paired_comparison`, as its difference and interval."""
    middle, low, high = (figure(row[name], digits, "+") for name in ("difference", "low", "high"))
    return f"{middle} ({low}, {high})" if row["low"] != row["high"] else ""


def show(title: str, rows: Mapping[str, Mapping[str, object]]) -> None:
    """Print a Markdown table."""
    frame = pd.DataFrame.from_dict(dict(rows), orient="index").fillna("")
    lines = [["", *frame.columns], ["---"] * (frame.shape[1] + 1), *frame.itertuples()]
    print(
        f"\n### {title}\n",
        *(f"| {' | '.join(map(str, line))} |" for line in lines),
        sep="\n",
        flush=True,
    )


def run(stages: Mapping[str, Callable[[], None]]) -> None:
    """The stages named on the command line, or all."""
    for name in sys.argv[1:] or stages:
        stages[name]()
