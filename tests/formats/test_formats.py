"""Files of every released format still open whole. As a script, this records the present format."""

from pathlib import Path

import pandas as pd
import pytest

import qgraph
import uem
from recbase.archive import VERSION

HERE = Path(__file__).parent
WALK = {"damping": 0.1, "popularity": 0.1, "power": 2, "rank": 2, "classical": 1.0}
RECOMMENDERS = {
    "vectors": {"model": "lightgcn", "width": 4, "epochs": 2},
    "item-weights": {"model": "ease"},
    "filter": {"way": "eigh", "lowpass": 0.2, **WALK},
    "series": {"way": "chebyshev", "lowpass": 0.2, **WALK},
    "popularity": {"model": "popular"},
}
FITS = {
    "counts": {"groups": 2, "restarts": 2, "calendar": "user", "centred": True},
    "draws": {"groups": 2, "method": "gibbs", "preset": "paper", "chains": 2, "draws": 4},
}


def answers(path):
    if path.suffix == ".uem":
        model = uem.load(path)
        lists = model.recommend(user="visitor-001", k=3), model.recommend("activity", k=3)
        tables = *lists, model.groups(), model.places()
    else:
        model = qgraph.load(path)
        tables = model.recommend("reader-001", 3), model.similar(model.items.ids[0], 3)
    settings = pd.json_normalize(model.settings)
    return pd.concat([*tables, model.trials.head(3), settings], ignore_index=True)


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_saved_files_answer_as_they_did(version, tmp_path):
    recorded = sorted((HERE / str(version)).glob("*.csv"))
    assert recorded
    for path in recorded:
        answers(path.with_suffix("")).to_csv(tmp_path / path.name)
        found, expected = pd.read_csv(tmp_path / path.name), pd.read_csv(path)
        pd.testing.assert_frame_equal(found[expected.columns], expected, rtol=2e-3, obj=path.name)


if __name__ == "__main__":
    (folder := HERE / str(VERSION)).mkdir()
    data = qgraph.simulate(30, 24, 6)
    posts = uem.simulate(60, groups=2, users=5, places=4, words=6, around=(35.0, 135.76))
    models = {f"{name}.qgraph": qgraph.fit(data, **given) for name, given in RECOMMENDERS.items()}
    models |= {f"{name}.uem": uem.fit(posts, **given) for name, given in FITS.items()}
    for name, model in models.items():
        model.save(folder / name)
        answers(folder / name).to_csv(folder / f"{name}.csv")
