"""Cutting work into blocks, and rounding sizes up, so that few array shapes are ever compiled."""

from collections.abc import Iterator, Sequence

import numpy as np

BLOCK_NUMBERS = 2**22


def padded_size(size: int, least: int = 1) -> int:
    """The next power of two."""
    return max(least, 1 << int(max(size - 1, 0)).bit_length())


def roomy_size(size: int) -> int:
    """Small sizes are rounded up, so that one small input after another needs no compiling."""
    return padded_size(size, least=128) if size <= 1024 else int(size)


def pad(values: np.ndarray, size: int, fill: float = 0) -> np.ndarray:
    """`values` lengthened to `size` along its first axis."""
    if len(values) == size:
        return values
    padded = np.full((size, *values.shape[1:]), fill, values.dtype)
    padded[: len(values)] = values
    return padded


def stack_padded(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """A stack of arrays, each lengthened with zeros to the longest."""
    if len(arrays) == 1:
        return arrays[0][None]
    stack = np.zeros((len(arrays), *max(array.shape for array in arrays)), arrays[0].dtype)
    for row, array in zip(stack, arrays, strict=True):
        row[: len(array)] = array
    return stack


def blocks(rows: int, width: int, budget: int = BLOCK_NUMBERS) -> Iterator[slice]:
    """Slices of `range(rows)`, each a power of two long and within `budget` numbers if it can."""
    step = padded_size(budget // max(width, 1) + 1, least=2) // 2
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
