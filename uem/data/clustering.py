"""Places from coordinates: centres at the densest spots, each with all that lies within a radius.

A point joins a centre, never another point, so a street of photographs does not chain a whole
city into one place as it does under single linkage or DBSCAN.
"""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

EARTH_RADIUS = 6_371_000.0  # metres
DECIMALS = 6  # of a degree: about ten centimetres


def on_sphere(degrees: np.ndarray) -> np.ndarray:
    """[..., 2] latitudes and longitudes as [..., 3] points, in metres from the Earth's centre."""
    lat, lon = np.radians(np.moveaxis(degrees, -1, 0))
    return EARTH_RADIUS * np.stack(
        [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1
    )


def chord(metres: float) -> float:
    """The straight line under a distance along the surface."""
    return 2 * EARTH_RADIUS * np.sin(min(metres / EARTH_RADIUS, np.pi) / 2)


def nearest_centre(degrees: np.ndarray, centres: np.ndarray, radius: float) -> np.ndarray:
    """The nearest of `centres` to each point, or -1 if none is within `radius` metres."""
    distance, row = KDTree(on_sphere(centres)).query(
        on_sphere(degrees), distance_upper_bound=chord(radius)
    )
    return np.where(np.isfinite(distance), row, -1).astype(np.int32)


def _densest_first(degrees: np.ndarray, user: np.ndarray, radius: float) -> np.ndarray:
    """Centres that are over `radius` apart. A small grid keeps the work linear in crowded spots."""
    cells = pd.DataFrame(np.floor(on_sphere(degrees) / (radius / 4)).astype(np.int64))
    frame = cells.assign(lat=degrees[:, 0], lon=degrees[:, 1], user=user).sort_values(
        ["lat", "lon"]
    )
    by_cell = frame.groupby([0, 1, 2])
    spots = by_cell[["lat", "lon"]].first().to_numpy().round(DECIMALS)
    tree = KDTree(on_sphere(spots))
    near = tree.sparse_distance_matrix(tree, chord(radius), output_type="coo_matrix")
    near.data = 1 - (near.data / radius) ** 2 / 2
    neighbours = near.tocsr()
    # People, not posts: one burst of photographs does not make a sight.
    density = neighbours @ by_cell["user"].nunique().to_numpy()
    claimed, centres = np.zeros(len(spots), bool), []
    for spot in np.argsort(-density, kind="stable").tolist():
        if not claimed[spot]:
            centres.append(spot)
            claimed[neighbours.indices[neighbours.indptr[spot] : neighbours.indptr[spot + 1]]] = (
                True
            )
    return spots[centres]


def find_centres(degrees: np.ndarray, user: np.ndarray, radius: float) -> np.ndarray:
    """[places, 2], such that every point is within `radius` metres of one, in any order of rows."""
    centres, left = np.empty((0, 2)), np.arange(len(degrees))
    while len(left):  # the grid leaves a few points just out of reach
        centres = np.vstack([centres, _densest_first(degrees[left], user[left], radius)])
        left = left[nearest_centre(degrees[left], centres, radius) < 0]
    return centres
