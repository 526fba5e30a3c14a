"""The one evaluation that every model goes through: full ranking of each user's unseen items."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from qgraph.data import splits
from qgraph.data.read import as_interactions
from qgraph.evaluation.beyond_accuracy import diversity, novelty, serendipity
from qgraph.fitting import fit
from qgraph.models.scorers import Popularity, rank
from qgraph.recommender import Recommender
from recbase.devices import Devices
from recbase.display import Card, Displayed
from recbase.errors import InputError, require_count
from recbase.metrics import accuracy, find_hits, gini
from recbase.vocabulary import as_list

BANDS = ["fewest", "few", "many", "most"]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Displayed):
    """One model's lists for the users who have test rows, and what they are worth."""

    model: Recommender
    ks: list[int]
    users: np.ndarray
    columns: np.ndarray  # [users, largest k]
    held_out: csr_array  # [users, items and any that the model does not know]

    @cached_property
    def per_user(self) -> pd.DataFrame:
        """Every metric at every k, a row for each user."""
        model, values = self.model, accuracy(self.columns, self.held_out, self.ks)
        popular, seen = Popularity(model.train.sum(axis=0)), model.seen[self.users]
        obvious = rank(popular, seen, None, max(self.ks), seen).columns
        for k in self.ks:
            lists = self.columns[:, :k]
            values[f"diversity@{k}"] = diversity(lists, model.train)
            values[f"novelty@{k}"] = novelty(lists, model.train)
            values[f"serendipity@{k}"] = serendipity(lists, obvious[:, :k], self.held_out, k)
        return pd.DataFrame(values, model.users.ids[self.users])

    @cached_property
    def summary(self) -> pd.Series:
        """Means over users, and the coverage and Gini index of all their lists together."""
        values = self.per_user.mean().to_dict()
        for k in self.ks:
            listed = self.columns[:, :k]
            counts = np.bincount(listed[listed >= 0], minlength=len(self.model.items))
            values |= {f"coverage@{k}": (counts > 0).mean(), f"gini@{k}": gini(counts)}
        return pd.Series(values, name=self.model.name)

    def by_activity(self) -> pd.DataFrame:
        """Means over four equal bands of users, from the fewest training rows to the most."""
        rows = np.diff(self.model.train.indptr)[self.users]
        bands = self.per_user.assign(rows=rows).groupby(_bands(rows, np.ones(len(rows))))
        return bands.mean().rename_axis("activity")

    def by_popularity(self) -> pd.DataFrame:
        """The share of test rows found, in four bands of items with equal training rows."""
        audience = self.model.train.sum(axis=0)
        items = len(audience)
        frame = pd.DataFrame(
            {"items": 1, "test rows": self.held_out.sum(axis=0)[:items].astype(int)}
        )
        hits = find_hits(self.columns, self.held_out)
        for k in self.ks:
            frame[f"found@{k}"] = np.bincount(self.columns[:, :k][hits[:, :k]], minlength=items)
        totals = frame.groupby(_bands(audience, audience)).sum().rename_axis("popularity")
        return totals.assign(**{c: totals[c] / totals["test rows"] for c in totals.columns[2:]})

    def to_frame(self) -> pd.DataFrame:
        """The summary, with a row for each metric and a column for each k."""
        names = dict.fromkeys(name.split("@")[0] for name in self.summary.index)
        columns = {f"@{k}": [self.summary[f"{name}@{k}"] for name in names] for k in self.ks}
        return pd.DataFrame(columns, pd.Index(names, name="metric"))

    def _card(self) -> Card:
        title = f"{self.model.name} on {self.held_out.nnz:,} test rows of {len(self.users):,} users"
        return Card(title, tables=[self.to_frame()])


def _bands(values: np.ndarray, weights: np.ndarray) -> pd.Categorical:
    order, band = np.argsort(values, kind="stable"), np.empty(len(values), int)
    band[order] = (np.cumsum(weights[order]) - weights[order]) * len(BANDS) // weights.sum()
    return pd.Categorical.from_codes(band, BANDS, ordered=True)


def evaluate(
    data: Any,
    model: str | Recommender = "walk",
    *,
    split: str = "random",
    test: Any = None,
    k: int | list[int] = 10,
    seed: int = 0,
    devices: Any = None,
    **options: Any,
) -> Evaluation:
    """Split `data` 8:1:1 (random, time or leave-one-out), fit `model`, and rank for the test rows.

    With `test` rows of your own, all of `data` is fitted. With a fitted `model`, `data` are its
    test rows. Other `options` go to `qgraph.fit`.

    >>> import qgraph
    >>> float(qgraph.evaluate(qgraph.simulate(), "walk").summary["recall@10"]) > 0.3
    True
    """
    ks = sorted(set(as_list(k)))
    for each in ks or [None]:
        require_count("k", each, most=10_000)
    data = as_interactions(data)
    if isinstance(model, Recommender):
        if options or test is not None:
            raise InputError("A fitted model takes no settings; pass its test rows as the data.")
        test = data
    elif test is not None:
        test, model = as_interactions(test), fit(data, model, seed, devices=devices, **options)
    else:
        if "valid" in options:
            raise InputError("valid= goes with test=; otherwise the split makes both.")
        train, valid, test = splits.split(data, split, seed)
        model = fit(train, model, seed, valid=valid, devices=devices, **options)

    # Test rows that the model has seen are masked from its lists, so they cannot count against it.
    held_out, seen = test.matrix_in(model.users, model.items), model.seen.copy()
    seen.resize(held_out.shape)
    held_out = csr_array(held_out - held_out.multiply(seen))
    held_out.eliminate_zeros()
    users = np.flatnonzero(np.diff(held_out.indptr))
    if not len(users):
        raise InputError("No test row is a new item for a user whom the model knows.")
    ranking = rank(
        model.outcome.scorer,
        model.train[users],
        users,
        max(ks),
        model.seen[users],
        devices=Devices.of(devices),
    )
    return Evaluation(model, ks, users, ranking.columns, held_out[users])
