"""Data of any size, with the skew of the real thing, that needs no download."""

import numpy as np
import pandas as pd
import pyarrow as pa


def skewed(random, size, count):
    """Values whose frequencies fall off roughly as Zipf's law says."""
    return ((size + 20) ** (share := random.random(count)) * 20 ** (1 - share) - 20).astype(
        np.int32
    )


def interactions(rows):
    """Fifty rows a user and a hundred an item, before repeats are merged."""
    random = np.random.default_rng(0)
    user = np.sort(random.integers(rows // 50, size=rows))
    return pd.DataFrame({"user": user, "item": skewed(random, rows // 100, rows)})


def posts(count, vocabulary=50_000):
    """Stays of four posts with five words each; 25 posts a user and 50 a place."""
    random, stays = np.random.default_rng(0), count // 4
    columns = {
        "user": random.integers(count // 25, size=stays),
        "time": random.integers(12, size=stays),
        "place": skewed(random, count // 50, stays),
    }
    frame = pd.DataFrame({name: values.repeat(4) for name, values in columns.items()})
    words = skewed(random, vocabulary, 5 * len(frame))
    lists = pa.ListArray.from_arrays(np.arange(0, len(words) + 1, 5), words)
    return frame.assign(words=pd.arrays.ArrowExtensionArray(lists))
