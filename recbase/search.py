"""A cheap search over a few ordered settings."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd

from recbase.progress import progress_bar


def climb(
    score: Callable[[dict[str, Any]], float],
    ladders: Mapping[str, Sequence[Any]],
    start: Mapping[str, Any],
    measure: str,
    progress: bool,
    rounds: int = 3,
    margin: float = 0.0,
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Move each setting in turn along its ladder while the score gains more than `margin`.

    Gives the best settings, and a table of all that were tried, with their scores as `measure`.
    """
    best, tried = dict(start), dict[tuple, float]()
    with progress_bar("choosing settings", None, progress, "candidate") as bar:

        def scored(candidate: dict[str, Any]) -> float:
            if (key := tuple(candidate[name] for name in ladders)) not in tried:
                tried[key] = score(candidate)
                bar.update()
            return tried[key]

        for _ in range(rounds):
            for name, ladder in ladders.items():
                for direction in (1, -1):
                    while 0 <= (rung := ladder.index(best[name]) + direction) < len(ladder):
                        candidate = best | {name: ladder[rung]}
                        if scored(best) + margin >= scored(candidate):
                            break
                        best = candidate
    rows = [(*key, value) for key, value in tried.items()]
    return best, pd.DataFrame(rows, columns=[*ladders, measure])
