"""Keeping a long-lived process from drowning in compiled programs."""

from pathlib import Path

import jax

MAPPINGS = Path("/proc/self/maps")
MOST_MAPPINGS = 32_000  # half of what Linux allows by default


def make_room_to_compile() -> None:
    """Forget JAX's programs if there are too many; those still needed are compiled again.

    A fit to data of a new shape leaves thousands of memory mappings, and XLA crashes without any.
    """
    if MAPPINGS.exists() and MAPPINGS.read_bytes().count(b"\n") > MOST_MAPPINGS:
        jax.clear_caches()
