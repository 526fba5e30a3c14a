"""Posts as integer arrays, with the ids that they stand for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from recbase.display import Card, Displayed
from recbase.indicator import indicator
from recbase.tables.report import Report
from recbase.vocabulary import Vocabulary

FIELDS = ("user", "place", "time", "activity")  # who, where, when, what


class Conventions(NamedTuple):
    """How times became slots and coordinates places, so that later posts can be read alike."""

    slots: str = "labels"
    timezone: str | None = None
    radius: float | None = None  # metres, if the places are clusters
    separator: str | None = None  # between words


@dataclass(frozen=True, eq=False, repr=False)
class Posts(Displayed):
    """Get these from `uem.read_posts` or `uem.simulate`. A row of -1 means that it is missing."""

    ids: dict[str, Vocabulary]  # for each of FIELDS
    user: np.ndarray  # [posts]
    place: np.ndarray  # [posts]
    time: np.ndarray  # [posts], the slot
    activity: np.ndarray  # [tokens], every post's words, one post after another
    lengths: np.ndarray  # [posts], how many words each has
    weight: np.ndarray  # [posts]
    report: Report
    taken: np.ndarray | None = None  # [posts], datetime64
    place_details: pd.DataFrame | None = None  # a row for each place: name, lat, lon, or some
    conventions: Conventions = Conventions()  # noqa: RUF009

    def __len__(self) -> int:
        return len(self.user)

    @property
    def size_in_words(self) -> str:
        users, places, slots, words = (len(self.ids[field]) for field in FIELDS)
        return (
            f"{len(self):,} posts, {users:,} users, {places:,} places, "
            f"{slots:,} time slots, {words:,} words"
        )

    def _card(self) -> Card:
        return Card(self.size_in_words, self.report.lines)

    def _preview(self) -> list[pd.DataFrame]:
        return [self.select(np.arange(len(self)) < 5).to_frame()]

    def size(self, field: str) -> int:
        """The length of a table's axis for this field: one even if no post has the field."""
        return max(len(self.ids[field]), 1)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.size("user"), self.size("place"), self.size("time"), self.size("activity")

    @cached_property
    def token_post(self) -> np.ndarray:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each post's words begin in `activity`."""
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def visit(self) -> np.ndarray:
        """Each post's visit, which is its (user, place) pair, numbered by first appearance."""
        return pd.factorize(self.user.astype(np.int64) * self.size("place") + self.place)[0]

    @cached_property
    def visited(self) -> csr_array:
        """The binary users x places matrix."""
        return indicator(self.user, self.place, (self.size("user"), self.size("place")))

    def rows(self, field: str, by_token: bool = False) -> np.ndarray:
        """A field's rows for each post, or for each token."""
        values = getattr(self, field)
        return values[self.token_post] if by_token and field != "activity" else values

    def select(self, keep: np.ndarray, reason: str | None = None) -> "Posts":
        """The posts that the mask keeps, numbered as before; `reason` is why the others go."""
        if keep.all():
            return self
        kept: dict[str, Any] = {name: getattr(self, name)[keep] for name in self._by_post}
        report = self.report.drop(len(self) - int(keep.sum()), reason or "in another split")
        return replace(self, activity=self.activity[keep[self.token_post]], report=report, **kept)

    def without(self, other: "Posts") -> "Posts":
        """Less `other`, if that is a part of these. A few equal posts may be mere coincidence."""
        own, theirs = (pd.MultiIndex.from_arrays(posts._fingerprints()) for posts in (self, other))
        return self.select(~own.isin(theirs), "in valid") if theirs.isin(own).all() else self

    def _fingerprints(self) -> list[np.ndarray]:
        """Each post's content as a number, and how many equal posts came before it."""
        words = np.zeros(len(self), np.uint64)
        np.add.at(words, self.token_post, pd.util.hash_array(self.activity))
        fields = pd.DataFrame(
            {"user": self.user, "place": self.place, "time": self.time, "words": words}
        )
        content = pd.util.hash_pandas_object(fields, index=False)
        return [content.to_numpy(), content.groupby(content).cumcount().to_numpy()]

    def joined(self, other: "Posts") -> "Posts":
        """These posts and then `other`'s, which must be numbered alike."""
        names = (*self._by_post, "activity")
        arrays: dict[str, Any] = {n: np.append(getattr(self, n), getattr(other, n)) for n in names}
        return replace(self, report=Report(self.report.source, len(self) + len(other)), **arrays)

    @property
    def _by_post(self) -> tuple[str, ...]:
        return ("user", "place", "time", "lengths", "weight") + ("taken",) * (
            self.taken is not None
        )

    def select_tokens(self, keep: np.ndarray) -> "Posts":
        lengths = np.bincount(self.token_post[keep], minlength=len(self)).astype(np.int32)
        return replace(self, activity=self.activity[keep], lengths=lengths)

    def compact(self) -> "Posts":
        """Without the users, places and words that no post has. Slots stay as they are."""
        ids, rows = dict(self.ids), dict[str, Any]()
        for field in ("user", "place", "activity"):
            ids[field], rows[field] = ids[field].compact(self.rows(field))
        details = self.place_details
        if details is not None:
            details = details.iloc[np.unique(self.place)].reset_index(drop=True)
        return replace(self, ids=ids, place_details=details, **rows)

    def numbered_like(self, other: "Posts", fields: tuple[str, ...] = FIELDS) -> "Posts":
        """In `other`'s numbering. Words that it lacks are left out; other such ids become -1."""
        rows: dict[str, Any] = {
            f: other.ids[f].translate(self.ids[f], self.rows(f)) for f in fields
        }
        ids = self.ids | {field: other.ids[field] for field in fields}
        posts = replace(self, ids=ids, place_details=other.place_details, **rows)
        return posts.select_tokens(posts.activity >= 0)

    def with_burst_weights(self, burst: float) -> "Posts":
        """Each post's weight times (posts in its visit)^-burst."""
        damping = np.bincount(self.visit)[self.visit] ** -float(burst)
        return replace(self, weight=(self.weight * damping).astype(np.float32))

    def to_frame(self) -> pd.DataFrame:
        """One row a post: user, time (the slot), place, and a list of words."""
        frame = pd.DataFrame(
            {field: self.ids[field].labels(self.rows(field)) for field in ("user", "time", "place")}
        )
        words = self.ids["activity"].ids[self.activity].tolist()
        frame["words"] = [
            words[at : at + n] for at, n in zip(self.starts, self.lengths, strict=True)
        ]
        return frame if (self.weight == 1).all() else frame.assign(weight=self.weight)
