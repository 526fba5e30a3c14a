"""Simple recommenders made of counts, which answer the same questions as the models.

popular:  places by their visitors; words and slots by their counts, overall or at the place.
personal: the same, mixed with the user's own counts, and places by EASE.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from recbase.ease import MAX_ITEMS, PENALTIES, ease_weights
from recbase.metrics import accuracy
from recbase.padding import blocks
from recbase.ranking import Ranking, top_k
from recbase.search import climb
from uem.data.posts import Posts
from uem.evaluation.questions import Question
from uem.posterior.query import Query

SHARES = [0.0, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9]
POPULAR: dict[str, list[Any]] = {
    "burst": [0.0, 0.5, 1.0],
    "smoothing": [0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0],  # counts' worth of the overall shares
}
PERSONAL = POPULAR | {
    "ease": [*SHARES, 0.99],
    "penalty": PENALTIES,
    "own_places": SHARES,
    "own_words": SHARES,
    "own_times": SHARES,
}
LADDERS = {"popular": POPULAR, "personal": PERSONAL}
_START = {"burst": 0.5, "smoothing": 10.0, "penalty": 100.0}
STARTS = {
    "popular": _START | {"ease": 0.0, "own_places": 0.0, "own_words": 0.0, "own_times": 0.0},
    "personal": _START | {"ease": 0.7, "own_places": 0.2, "own_words": 0.2, "own_times": 0.5},
}


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-12)


class Counts:
    """`train` gives everything but users' own counts, which `known` gives."""

    def __init__(self, train: Posts, known: Posts) -> None:
        self.train, self.known = train, known
        self.table, self.ease = cache(self._table), cache(self._ease)

    def _table(self, row: str, column: str, burst: float) -> csr_array:
        posts = (self.known if row == "user" else self.train).with_burst_weights(burst)
        rows, columns, weight = (
            posts.rows(f, column == "activity") for f in (row, column, "weight")
        )
        entries = weight[columns >= 0], (rows[columns >= 0], columns[columns >= 0])
        return csr_array(entries, (posts.size(row), posts.size(column)))

    def _ease(self, penalty: float) -> np.ndarray:
        visited = self.train.visited
        return np.asarray(ease_weights((visited.T @ visited).toarray(), penalty))


@dataclass(frozen=True, eq=False)
class Baseline:
    """Scores p(place | user) p(time | place, user) p(word | place, user), each a mix of shares."""

    counts: Counts
    burst: float
    smoothing: float
    ease: float
    penalty: float
    own_places: float
    own_words: float
    own_times: float

    def _own(self, field: str, user: np.ndarray) -> np.ndarray:
        return _shares(self.counts.table("user", field, self.burst)[user].toarray())

    def _overall(self, field: str) -> np.ndarray:
        return _shares(self.counts.table("place", field, self.burst).sum(axis=0))

    def _at_place(self, field: str, place: Any, value: Any = slice(None)) -> np.ndarray:
        table = self.counts.table("place", field, self.burst)
        smoothed = table[place][:, value].toarray() + self.smoothing * self._overall(field)[value]
        return smoothed / (table.sum(axis=1)[place, None] + self.smoothing)

    def _places(self, user: np.ndarray) -> np.ndarray:
        scores = np.tile(_shares(self.counts.train.visited.sum(axis=0)), (len(user), 1))
        if self.ease and scores.shape[1] <= MAX_ITEMS:
            similar = self.counts.known.visited[user] @ self.counts.ease(self.penalty)
            scores = (1 - self.ease) * scores + self.ease * _shares(np.maximum(similar, 0))
        return (1 - self.own_places) * scores + self.own_places * self._own("place", user)

    def _words(self, user: np.ndarray, place: np.ndarray | None) -> np.ndarray:
        others = self._overall("activity") if place is None else self._at_place("activity", place)
        return (1 - self.own_words) * others + self.own_words * self._own("activity", user)

    @cached_property
    def _best_word(self) -> np.ndarray:
        places, words = (self.counts.train.size(field) for field in ("place", "activity"))
        return np.concatenate(
            [self._at_place("activity", b).max(axis=1) for b in blocks(places, words)]
        )

    def _experiences(self, query: Query, k: int) -> Ranking:
        """The k cells whose place's best word scores most, then the best words of those."""
        user, size, sizes = query.given["user"], query.size, self.counts.train.size
        mass = self._places(user)[:, :, None]
        if "time" in query.asked:
            own = self.own_times * self._own("time", user)[:, None]
            mass = mass * ((1 - self.own_times) * self._at_place("time", slice(None)) + own)
        if query.hidden is not None:
            mass[query.hidden.tocoo().coords] = 0
        ceiling = (mass * self._best_word[:, None]).reshape(size, -1)
        cell = top_k(ceiling.__getitem__, ceiling.shape, k).columns
        words = self._words(np.repeat(user, cell.shape[1]), cell.ravel() // mass.shape[2])
        scores = (
            np.take_along_axis(mass.reshape(size, -1), cell, 1).reshape(-1, 1) * words
        ).reshape(size, -1)
        best = top_k(scores.__getitem__, scores.shape, k)
        which, word = np.divmod(best.columns, sizes("activity"))
        return best._replace(columns=np.take_along_axis(cell, which, 1) * sizes("activity") + word)

    def answer(self, query: Query, k: int) -> Ranking:
        sizes, given = self.counts.train.size, query.given
        if len(query.asked) > 1:
            width = max(sizes("place") * sizes("time"), k * sizes("activity"))
            parts = [self._experiences(query.part(rows), k) for rows in blocks(query.size, width)]
            return Ranking(*map(np.concatenate, zip(*parts, strict=True)))

        def score(rows: slice) -> np.ndarray:
            user = given["user"][rows]
            if query.asked == ("activity",):
                return self._words(user, given["place"][rows] if "place" in given else None)
            if "activity" not in given:
                return self._places(user)
            return (
                self._places(user)
                * self._at_place("activity", slice(None), given["activity"][rows]).T
            )

        hidden = query.hidden if query.asked == ("place",) else None
        return top_k(score, (query.size, sizes(query.asked[0])), k, hidden=hidden)


def tuned_settings(name: str, counts: Counts, question: Question | None) -> dict[str, Any]:
    """The settings with the best nDCG on this one question of a validation split."""
    if question is None:
        return STARTS[name]

    def ndcg(settings: dict[str, Any]) -> float:
        ranking = Baseline(counts, **settings).answer(question.query, question.k)
        (values,) = accuracy(ranking.columns, question.held_out, [question.k], ["ndcg"]).values()
        return float(values.mean())

    return climb(ndcg, LADDERS[name], STARTS[name], "ndcg", progress=False, rounds=2)[0]
