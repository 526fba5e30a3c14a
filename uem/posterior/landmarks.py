"""What sets each place or slot apart in the posts themselves.

Everything is counted in visitors, not posts, so that no one person's burst or habit decides.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import kl_div

from recbase.ranking import indicator
from uem.data.posts import Posts


def excess(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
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
    """Up to k words for each row of `field`, the most telling first: row, word, excess."""
    counts = visitors(posts, field, "activity").sorted_indices()
    row, word = counts.tocoo().coords
    expected = counts.sum(axis=1)[row] * counts.sum(axis=0)[word] / max(counts.sum(), 1)
    # A word that one visitor alone used would otherwise win by its rarity.
    merit = excess(counts.data, expected + 0.5)
    table = pd.DataFrame({"row": row, "word": word, "excess": merit, "visitors": counts.data})
    order = table.sort_values(["excess", "visitors"], ascending=False, kind="stable")
    return order.groupby("row").head(k)


def place_labels(posts: Posts) -> np.ndarray:
    """Names; for clusters with none, the most telling word and the position; or else the ids."""
    labels, details = pd.Series(posts.ids["place"].ids.astype(str)), posts.place_details
    if details is not None and posts.conventions.radius:
        labels = details["lat"].map("{:.3f} ".format) + details["lon"].map("{:.3f}".format)
        best = distinctive_words(posts, "place", 1).set_index("row")["word"]
        words = pd.Series(posts.ids["activity"].ids[best].astype(str), best.index)
        labels = (words + " (" + labels + ")").fillna(labels)
    return np.asarray(
        details["name"].fillna(labels) if details is not None and "name" in details else labels,
        object,
    )
