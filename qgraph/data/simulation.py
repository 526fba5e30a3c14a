"""Simulated readers and books, with tastes that a recommender can find."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qgraph.data.interactions import Interactions
from qgraph.data.read import read_interactions
from recbase.errors import require_count
from recbase.tables.report import Report

GENRES = ("mystery", "travel", "cookery", "science", "history", "poetry", "fantasy", "sport")
OWN_GENRE = 0.85


def simulate(
    users: int = 300, items: int = 200, rows_each: int = 20, seed: int = 0
) -> Interactions:
    """Each reader draws `rows_each` books, mostly the early numbers of one genre."""
    require_count("users", users)
    require_count("items", items, least=len(GENRES))
    require_count("rows_each", rows_each, most=200_000_000 // users)
    random, genres = np.random.default_rng(seed), len(GENRES)
    user = np.repeat(np.arange(users), rows_each)
    loyal = random.random(len(user)) < OWN_GENRE
    genre = np.where(loyal, user % genres, random.integers(genres, size=len(user)))
    number = (random.random(len(user)) ** 2 * (items // genres)).astype(int)
    readers = [f"reader-{at + 1:03}" for at in range(users)]
    books = [f"{GENRES[at % genres]}-{at // genres + 1:02}" for at in range(items)]
    columns = {"user": (user, readers), "item": (number * genres + genre, books)}
    frame = pd.DataFrame({name: pd.Categorical.from_codes(*it) for name, it in columns.items()})
    data = read_interactions(frame)
    return replace(data, report=Report("simulated", len(data)))
