"""The quantum walk M(t) = |exp(itA)|^2, and the operators that the quantum models make of it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.sparse import csr_array

from qgraph.graph.adjacency import inverse_root, normalise
from qgraph.graph.chebyshev import series_rows
from qgraph.graph.mixing import Eigenspaces, mixing_matrix, sample_pairs
from qgraph.graph.spectrum import MAX_EIGH, RowBlocks, Spectrum
from qgraph.graph.thinning import largest_in_rows, largest_overall
from recbase.errors import InputError, require_choice, require_count, require_positive
from recbase.padding import blocks

OPERATORS = ("exact", "q0", "sampled", "classical")
DENSE_COPIES = 4  # on the host and the device, and two while its powers are summed for training


@dataclass(frozen=True)
class WalkSettings:
    """Which matrix a quantum model propagates by. docs/qgraph.md explains each field."""

    operator: str = "exact"
    time: float = 1.0
    diagonal: str = "keep"
    thin: str = "rows"
    pairs: int = 100_000
    way: str = "auto"
    memory_gb: float = 4.0

    def __post_init__(self) -> None:
        require_choice("operator", self.operator, OPERATORS)
        require_positive("time", self.time, or_zero=True)
        require_choice("diagonal", self.diagonal, ("keep", "zero", "renormalise"))
        require_choice("thin", self.thin, ("none", "rows", "overall"))
        require_count("pairs", self.pairs, most=10_000_000)
        require_choice("way", self.way, ("auto", "eigh", "chebyshev"))
        require_positive("memory_gb", self.memory_gb)


class Walk(NamedTuple):
    matrix: np.ndarray | csr_array  # [nodes, nodes]
    way: str
    mass_dropped: float  # the share of the matrix's sum that thinning removed


def plan(shape: tuple[int, int], settings: WalkSettings) -> tuple[str, str]:
    """The way and the thinning that fit in `memory_gb`, decided before anything is allocated."""
    (users, items), nodes, short = shape, sum(shape), min(shape)
    budget, dense = settings.memory_gb * 2**30, 4 * nodes**2
    thin = settings.thin
    if thin == "none" and DENSE_COPIES * dense > budget:
        thin = "rows"
    needed = 4 * short * (3 * short + nodes) + dense * (thin == "none")
    if settings.operator in ("q0", "sampled"):
        needed = 5 * dense
    fits = needed <= budget and short <= MAX_EIGH
    if settings.operator == "exact" and settings.way != "eigh":
        return "eigh" if fits and settings.way == "auto" else "chebyshev", thin
    if settings.way == "chebyshev":
        raise InputError(f"operator={settings.operator!r} needs eigenvalues, so way='eigh'.")
    if not fits:
        raise InputError(
            f"eigh of {users:,} users and {items:,} items needs about {needed / 2**30:.1f} GB "
            f"and a side of at most {MAX_EIGH:,}; memory_gb is {settings.memory_gb:g}. "
            "Raise it, filter the data, or use operator='exact' with way='auto'."
        )
    return "eigh", thin


def walk_rows(normalised: csr_array, settings: WalkSettings, way: str, seed: int) -> RowBlocks:
    """The unthinned operator with its diagonal, a block of rows at a time."""
    time = settings.time
    if settings.operator in ("q0", "sampled"):
        eigen = Eigenspaces.of(normalised)
        count = settings.pairs if settings.operator == "sampled" else 0
        matrix = mixing_matrix(eigen, sample_pairs(eigen.values, time, count, seed), time)
        return ((block.start, matrix[block].copy()) for block in blocks(*matrix.shape))

    # cos(tA) lies within each side of the graph and sin(tA) between the two, so the
    # square of their sum is cos^2 + sin^2, entry by entry.
    def amplitude(x: np.ndarray) -> np.ndarray:
        return np.cos(time * x) + np.sin(time * x)

    spectrum = Spectrum.of(normalised) if way == "eigh" else None
    amplitudes = spectrum.rows(amplitude) if spectrum else series_rows(normalised, amplitude)
    quantum = ((start, np.square(rows, out=rows)) for start, rows in amplitudes)
    return _diffusion(spectrum, quantum) if spectrum and settings.operator != "exact" else quantum


def _diffusion(spectrum: Spectrum, quantum: RowBlocks) -> RowBlocks:
    """exp(t(A - I)), at the time when its diagonal has the same mean as the quantum walk's."""
    values = spectrum.eigenvalues
    share = sum(float(rows.diagonal(start).sum()) for start, rows in quantum) / len(values)

    def excess(time: float) -> float:
        return np.exp(time * (values - 1)).mean() - min(share, 1)

    time = brentq(excess, 0, 1000) if excess(1000) < 0 else 1000
    return spectrum.rows(lambda x: np.exp(time * (x - 1)))


def walk_operator(interactions: csr_array, settings: WalkSettings, seed: int = 0) -> Walk:
    """The operator that `settings` describe, for the binary users x items matrix."""
    nodes = sum(interactions.shape)
    way, thin = plan(interactions.shape, settings)
    masses = []

    def rows() -> RowBlocks:
        for start, block in walk_rows(normalise(interactions), settings, way, seed):
            if settings.diagonal != "keep":
                np.fill_diagonal(block[:, start:], 0)
            masses.append(float(block.sum()))
            yield start, block

    if thin == "none":
        dense = np.empty((nodes, nodes), np.float32)
        for start, block in rows():
            dense[start : start + len(block)] = block
        if settings.diagonal == "renormalise":
            # A node with no edges has only rounding errors left, which must not be scaled up.
            scale = inverse_root(dense.sum(axis=1) * (_degrees(interactions) > 0))
            dense *= scale[:, None]
            dense *= scale
        return Walk(dense, way, 0.0)

    if thin == "rows":
        sparse = largest_in_rows(rows(), _degrees(interactions) + (settings.diagonal == "keep"))
    else:
        sparse = largest_overall(rows(), nodes, 2 * interactions.nnz)
    dropped = max(1 - float(sparse.data.sum(dtype=float)) / sum(masses), 0) if sparse.nnz else 0.0
    return Walk(normalise(sparse) if settings.diagonal == "renormalise" else sparse, way, dropped)


def _degrees(interactions: csr_array) -> np.ndarray:
    return np.concatenate([interactions.sum(axis=1), interactions.sum(axis=0)]).astype(int)
