"""What an item's number of users says about how many more it will get."""

import numpy as np

PSEUDO_ITEMS = 200  # a degree that few items have says little, and is left nearly as it is


def good_turing(degree: np.ndarray) -> np.ndarray:
    """Each item's expected share of new rows, over its share of the old ones (Good 1953).

    With N(d) items of degree d, that is (d + 1) N(d + 1) / (d N(d)). It discounts a long tail of
    items seen once, and lifts those just under the degree at which most items stand.
    """
    items = np.bincount(degree, minlength=degree.max() + 2)
    return ((degree + 1) / degree * items[degree + 1] + PSEUDO_ITEMS) / (
        items[degree] + PSEUDO_ITEMS
    )
