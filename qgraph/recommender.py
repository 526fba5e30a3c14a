"""A fitted model, as its user meets it: ids go in, tables come out."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, eye_array

from qgraph.data.read import read_interactions
from qgraph.data.titles import as_ids
from qgraph.models.networks import unit_rows
from qgraph.models.scorers import Filter, ItemWeights, Scorer, Vectors, rank, scores
from qgraph.models.task import Outcome
from recbase.devices import Devices
from recbase.display import Card, Displayed
from recbase.errors import InputError, listing, require_count, require_listable
from recbase.files import PathLike
from recbase.indicator import indicator
from recbase.padding import blocks
from recbase.ranking import Ranking
from recbase.vocabulary import Vocabulary, as_list, is_many


@dataclass(frozen=True, eq=False, repr=False)
class Recommender(Displayed):
    """Get one from `qgraph.fit` or `qgraph.load`."""

    name: str
    users: Vocabulary
    items: Vocabulary
    train: csr_array  # [users, items], what the model was fitted to
    seen: csr_array  # those rows and the validation rows
    outcome: Outcome
    titles: pd.Series | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting, given or chosen. An optimiser or matrix of the user's own is "given"."""
        plain = str | int | float | np.generic | None
        return {k: v if isinstance(v, plain) else "given" for k, v in self.outcome.settings.items()}

    @property
    def trials(self) -> pd.DataFrame:
        """The loss and validation score of each epoch, or the score of each setting tried."""
        return self.outcome.trials.copy()

    def _card(self) -> Card:
        size = f"{len(self.users):,} users, {len(self.items):,} items, {self.train.nnz:,} rows"
        settings = ", ".join(f"{k}={v}" for k, v in self.settings.items() if v is not None)
        return Card(f"{self.name}: {size}", list(filter(None, [settings, *self.outcome.notes])))

    def recommend(
        self,
        users: Any = None,
        k: int = 10,
        *,
        history: Any = None,
        exclude_seen: bool = True,
        candidates: Any = None,
        exclude: Any = None,
        devices: Any = None,
    ) -> pd.DataFrame:
        """The k best items of each user (of all, by default): user, rank, item, score.

        For a new user give a `history` of items instead, or a dict or table of several. Only
        `candidates` are listed, and never items in `exclude`; a list may then be shorter than k.
        `devices`, such as `jax.devices()`, share the users. An item goes by its id or its title.
        """
        if history is None:
            rows = np.arange(len(self.users)) if users is None else self.users.rows(users)
            names, past, seen = self.users.ids[rows], self.train[rows], self.seen[rows]
        elif users is not None:
            raise InputError("Give either users or a history, not both.")
        else:
            rows, (names, past) = None, self._histories(history)
            seen = past
        hidden = seen if exclude_seen else None
        ranking = self._rank(
            self.outcome.scorer, past, rows, k, hidden, candidates, exclude, devices
        )
        return self._table("user", names, ranking)

    def similar(
        self, items: Any, k: int = 10, *, candidates: Any = None, exclude: Any = None
    ) -> pd.DataFrame:
        """The k items most like each of `items`: source, rank, item, score.

        The score is the cosine of two vectors or, without vectors, that of a one-item history.
        """
        rows = self.items.rows(self._ids(items))
        own = self._identity[rows]
        ranking = self._rank(self._item_scorer, own, rows, k, own, candidates, exclude)
        return self._table("source", self.items.ids[rows], ranking)

    def explain(self, item: Any, *, user: Any = None, history: Any = None) -> pd.DataFrame:
        """What each item of a user or history adds to `item`'s score: item, contribution."""
        if not isinstance(self.outcome.scorer, Filter | ItemWeights):
            raise InputError(
                f"Only walk and ease scores are sums over a history, not {self.name}'s."
            )
        if (user is None) == (history is None) or is_many(user) or is_many(item):
            raise InputError("Give one item, and either one user or a history.")
        past = (
            self._histories(as_list(history))[1]
            if user is None
            else self.train[self.users.rows(user)]
        )
        target, parts = self.items.rows(self._ids(item))[0], np.empty(past.nnz, np.float32)
        for block in blocks(past.nnz, len(self.items)):
            each = scores(self.outcome.scorer, self._identity[past.indices[block]], None)
            parts[block] = np.asarray(each)[: block.stop - block.start, target]
        order = np.argsort(-parts, kind="stable")
        return pd.DataFrame({**self._labels(past.indices[order]), "contribution": parts[order]})

    def vectors(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The final vectors of users and of items, by id. Their inner products are the scores."""
        if not isinstance(scorer := self.outcome.scorer, Vectors):
            raise InputError(f"{self.name} has no vectors; the trained models have.")
        user, item = (np.array(part) for part in scorer)
        return pd.DataFrame(user, self.users.ids), pd.DataFrame(item, self.items.ids)

    def save(self, path: PathLike) -> None:
        """Write one file, for `qgraph.load`. It holds the ids, and who has seen what."""
        from qgraph.storage import save

        save(self, path)

    @cached_property
    def _identity(self) -> csr_array:
        return eye_array(len(self.items), dtype=np.float32, format="csr")

    @cached_property
    def _item_scorer(self) -> Scorer:
        if isinstance(self.outcome.scorer, Vectors):
            unit = unit_rows(self.outcome.scorer.item)
            return Vectors(unit, unit)
        return self.outcome.scorer

    def _ids(self, items: Any) -> list[Any] | None:
        return as_ids(self.items, self.titles, items)

    def _histories(self, history: Any) -> tuple[pd.Index, csr_array]:
        if isinstance(history, pd.DataFrame):
            history = (
                read_interactions(history)
                .to_frame()
                .groupby("user", sort=False)["item"]
                .agg(list)
                .to_dict()
            )
        named = history if isinstance(history, Mapping) else {"new": history}
        rows = [self.items.rows(self._ids(items)) for items in named.values()]
        empty = [name for name, items in zip(named, rows, strict=True) if not len(items)]
        if empty or not rows:
            raise InputError(f"A history needs at least one item; {listing(empty)} has none.")
        owner = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        return pd.Index(named), indicator(owner, np.concatenate(rows), (len(rows), len(self.items)))

    def _rank(
        self,
        scorer: Scorer,
        past: csr_array,
        rows: np.ndarray | None,
        k: int,
        hidden: csr_array | None,
        candidates: Any,
        exclude: Any,
        devices: Any = None,
    ) -> Ranking:
        require_count("k", k)
        require_listable(past.shape[0], min(k, len(self.items)))
        allowed = self.items.mask(self._ids(candidates), self._ids(exclude))
        return rank(scorer, past, rows, k, hidden, allowed, Devices.of(devices))

    def _labels(self, rows: np.ndarray) -> dict[str, Any]:
        titles = {} if self.titles is None else {"title": self.titles.array[rows]}
        return {"item": self.items.ids[rows], **titles}

    def _table(self, column: str, names: pd.Index, ranking: Ranking) -> pd.DataFrame:
        row, ranks, item, score = ranking.entries()
        return pd.DataFrame(
            {column: names[row], "rank": ranks, **self._labels(item), "score": score}
        )
