"""Training and test posts, in four ways."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from recbase.errors import InputError, require_choice, require_count
from uem.data.posts import Posts

SPLITS = ("visit", "photo", "time", "user")
TEST_SHARE = 0.2


class Split(NamedTuple):
    train: Posts
    test: Posts
    history: Posts | None = None  # what is known of the test users, when none of it may train


def split(posts: Posts, how: str = "visit", seed: int = 0) -> Split:
    """Hold out a fifth. The parts keep the numbering of the whole.

    visit: a fifth of the (user, place) pairs, with all their posts.
    photo: a fifth of the posts, as in the paper. Bursts put most test visits in training too.
    time: each user's last fifth.
    user: a fifth of the users. Half of each one's visits are their history, and half are tested.
    """
    require_choice("split", how, SPLITS)
    require_count("seed", seed, least=0)
    random = np.random.default_rng(seed)

    def fifth_of(unit: np.ndarray) -> np.ndarray:
        units = int(unit.max()) + 1
        return random.permutation(units)[unit] < round(TEST_SHARE * units)

    history = np.zeros(len(posts), bool)
    if how == "time":
        if posts.taken is None:
            raise InputError("A split by time needs dates; these posts have only slots, or none.")
        taken = pd.Series(posts.taken).groupby(posts.user)
        test = (taken.rank(method="first", pct=True) > 1 - TEST_SHARE).to_numpy()
        test = test & (taken.rank(method="first") > 1).to_numpy()
    elif how == "user":
        turn = (
            pd.Series(random.random(len(posts))[posts.visit])
            .groupby(posts.user)
            .rank(method="dense")
        )
        unseen, odd = fifth_of(posts.user), turn.to_numpy() % 2 == 1
        history, test = unseen & odd, unseen & ~odd
    else:
        test = fifth_of(posts.visit if how == "visit" else np.arange(len(posts)))
    if not test.any() or (test | history).all():
        raise InputError(f"There are too few posts for a {how} split.")
    given = posts.select(history) if history.any() else None
    return Split(posts.select(~test & ~history), posts.select(test), given)
