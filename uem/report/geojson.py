"""Places as GeoJSON (RFC 7946)."""

import json
from typing import Any

import pandas as pd

from recbase.tables.write import as_json
from uem.posterior.recommending import located


def feature_collection(places: pd.DataFrame) -> dict[str, Any]:
    """From `Fit.places`, less any whose position is not known."""
    features = []
    for properties in json.loads(as_json(located(places).reset_index())):
        point = {"type": "Point", "coordinates": [properties.pop("lon"), properties.pop("lat")]}
        features.append({"type": "Feature", "geometry": point, "properties": properties})
    return {"type": "FeatureCollection", "features": features}
