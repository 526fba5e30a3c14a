import numpy as np
import pytest

import uem


@pytest.fixture(scope="session")
def separated():
    """Three groups that share hardly any users, places, slots or words."""

    def table(size):
        own = np.kron(np.eye(3), np.ones(size // 3)) + 0.01
        return own / own.sum(axis=1, keepdims=True)

    tables = {
        "theta": [0.5, 0.3, 0.2],
        "pi": table(30),
        "phi": table(9),
        "tau": table(6),
        "sigma": table(15),
    }
    sizes = {"groups": 3, "users": 30, "places": 9, "slots": 6, "words": 15}
    return lambda posts, model, **options: uem.simulate(
        posts, model=model, tables=tables, **sizes, **options
    )


@pytest.fixture(scope="session")
def posts():
    return uem.simulate(
        600, groups=3, users=20, places=7, slots=4, words=25, words_each=(0, 3), undated=0.2
    )


@pytest.fixture(scope="session")
def fit(posts):
    return uem.fit(posts, "st", 3, concentration=0.3, burst=0, restarts=3)
