"""What sets each place or slot apart in the posts themselves.

Everything is counted in visitors, not posts, so that no one person's burst or habit decides.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import kl_div

from recbase.indicator import indicator
from uem.data.posts import Posts

WIDESPREAD = 0.1  # a word used at a larger share of the places, such as the city's name, names none


def deviance(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The Poisson deviance, signed. Unlike a ratio, it is small both for the rare and the usual."""
    return np.sign(seen - expected) * kl_div(seen, expected)


def visitors(posts: Posts, row: str, column: str) -> csr_array:
    """How many users have a post with each pair of values."""
    user, rows, columns = (posts.rows(f, column == "activity") for f in ("user", row, column))
    known = (rows >= 0) & (columns >= 0)
    owner, pairs = pd.factorize(user[known].astype(np.int64) * posts.size(row) + rows[known])
    each = indicator(owner, columns[known], (len(pairs), posts.size(column)))
    return (
        indicator(pairs % posts.size(row), np.arange(len(pairs)), (posts.size(row), len(pairs)))
        @ each
    )


def distinctive_words(posts: Posts, field: str, k: int) -> pd.DataFrame:
    """Up to k words for each row of `field`, the most telling first, in columns row and word."""
    counts = visitors(posts, field, "activity").sorted_indices()
    row, word = counts.tocoo().coords
    expected = counts.sum(axis=1)[row] * counts.sum(axis=0)[word] / max(counts.sum(), 1)
    # A word that one visitor alone used would otherwise win by its rarity.
    merit = deviance(counts.data, expected + 0.5)
    table = pd.DataFrame({"row": row, "word": word, "merit": merit, "visitors": counts.data})
    table = table[counts.data > 0.999 * expected]  # not those used less here than elsewhere
    order = table.sort_values(["merit", "visitors"], ascending=False, kind="stable")
    return order.groupby("row").head(k)


def with_cluster_names(posts: Posts) -> Posts:
    """Clusters that have no names get their most telling local word, and their position."""
    details = posts.place_details
    if details is None or "name" in details or not posts.conventions.radius:
        return posts
    position = details["lat"].map("{:.3f} ".format) + details["lon"].map("{:.3f}".format)
    spread = (visitors(posts, "place", "activity") > 0).sum(axis=0)
    telling = distinctive_words(posts, "place", 10)
    local = spread[telling["word"]] <= max(WIDESPREAD * len(details), 10)
    best = telling[local].groupby("row")["word"].first()
    words = pd.Series(posts.ids["activity"].ids[best].astype(str), best.index, "str")
    names = (words + " (" + position + ")").fillna(position)
    return replace(posts, place_details=details.assign(name=names)[["name", *details]])


def place_labels(posts: Posts) -> np.ndarray:
    """Each place's name, or else its id."""
    ids, details = pd.Series(posts.ids["place"].ids.astype(str)), posts.place_details
    return np.asarray(ids if details is None else details.get("name", ids).fillna(ids), object)
