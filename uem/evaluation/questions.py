"""The questions on which recommenders are measured, and what held-out posts say the answers are."""

from math import prod
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from recbase.indicator import indicator
from uem.data.posts import Posts
from uem.posterior.query import Query

NEW_PLACE = "new place | user"
QUESTIONS = {  # asked, given
    NEW_PLACE: (("place",), ("user",)),
    "place | user": (("place",), ("user",)),
    "activity | user": (("activity",), ("user",)),
    "activity | user, place": (("activity",), ("user", "place")),
    "place | user, activity": (("place",), ("user", "activity")),
    "experience | user": (("place", "time", "activity"), ("user",)),
}
FEW_PLACES = 100


class Question(NamedTuple):
    query: Query
    held_out: csr_array  # [queries, the flattened cube of asked fields]
    k: int


def pose(test: Posts, known: Posts, k: int | None, most: int | None = None) -> dict[str, Question]:
    """A query for each distinct condition in `test`, whose answers are its distinct values there.

    Visited places are left out of the lists when no test post is at one, and always for
    NEW_PLACE. Lists have 10 entries, or 5 of places when there are under 100, unless `k` is given.
    `most` limits each question to a sample of its queries.
    """
    is_new = known.visited[test.user, test.place] == 0
    questions = {}
    for name, (asked, given) in QUESTIONS.items():
        if name == "place | user" and is_new.all():
            continue
        asked = tuple(field for field in asked if field != "time" or len(test.ids["time"]))
        by_token = "activity" in asked + given
        rows = {field: test.rows(field, by_token) for field in asked + given}
        usable = np.all([values >= 0 for values in rows.values()], axis=0)
        usable &= is_new if name == NEW_PLACE else True
        if not usable.any():
            continue
        given_sizes, asked_sizes = ([test.size(f) for f in fields] for fields in (given, asked))
        condition = np.ravel_multi_index([rows[field][usable] for field in given], given_sizes)
        answer = np.ravel_multi_index([rows[field][usable] for field in asked], asked_sizes)
        conditions, query_of = np.unique(condition, return_inverse=True)
        held_out = indicator(query_of, answer, (len(conditions), prod(asked_sizes)))
        if most is not None and len(conditions) > most:
            sample = np.sort(np.random.default_rng(0).choice(len(conditions), most, replace=False))
            conditions, held_out = conditions[sample], held_out[sample]
        values = dict(zip(given, np.unravel_index(conditions, given_sizes), strict=True))
        hidden = known.visited[values["user"]] if name == NEW_PLACE or is_new.all() else None
        usual = 5 if asked == ("place",) and test.size("place") < FEW_PLACES else 10
        questions[name] = Question(
            Query(asked, values, len(conditions), hidden), held_out, k or usual
        )
    return questions
