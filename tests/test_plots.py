"""Plots show the right numbers, and users' text stays text in them and in pages."""

import base64
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy.linalg import expm

import qgraph
import uem
from qgraph.graph.spreading import spread
from recbase.plot import style
from uem.cli import main

HOSTILE = "<script>$\\x{$</script>\x1b"


@pytest.fixture(scope="module")
def fit():
    """Everyone says "town". One person posts "me" again and again; many say "tower" at one spot."""
    rows = [(f"secret-{n}", 50.0, "May", ["town", "tower"]) for n in range(9)]
    rows += [(f"secret-{n}", 50.1, "June", ["town", HOSTILE, "寺"]) for n in range(5, 12)]
    rows += [("secret-0", 50.0, "June", ["town", "me"])] * 30
    frame = pd.DataFrame(rows, columns=["user", "lat", "time", "words"]).assign(lon=8.0)
    return uem.fit(frame, "st", 2, preset="paper", restarts=2)


def test_places_are_described_by_visitors_not_posts(fit):
    place = fit.places(1).iloc[0]
    assert place[["name", "visitors", "posts", "busiest", "activities"]].tolist() == [
        "tower (50.000 8.000)",
        9,
        39,
        "May",
        ["tower"],
    ]


def test_a_report_is_escaped_self_contained_and_anonymous(fit, command, tmp_path):
    fit.save(model := tmp_path / "m")
    assert command(main, "report", model, "-o", tmp_path / "r.html", "--title", "<b>")[0] == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert not re.search("<script|<b>|\x1b|secret", page)
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    images = [
        ElementTree.fromstring(base64.b64decode(b)) for b in re.findall('base64,(.*?)"', page)
    ]
    text = "".join(text for image in images for text in image.itertext())
    assert "寺" in text and "<script>" in text and "secret" not in text
    assert command(main, "report", model, "-o", model)[0] == 1


@pytest.mark.slow
@pytest.mark.parametrize("columns", [[], ["time"], ["words"]])
def test_a_report_of_posts_that_lack_fields_can_name_users(columns, tmp_path):
    frame = uem.simulate(200).to_frame()[["user", "place", *columns]]
    uem.fit(frame, preset="paper", groups=2).report(tmp_path / "r", include_users=True)
    page = (tmp_path / "r").read_text("utf-8")
    assert "visitor-" in page
    assert ('id="seasons"' in page) == ("time" in columns)


def test_geojson_has_longitude_first(fit, command, tmp_path):
    fit.save(tmp_path / "m")
    command(main, "report", tmp_path / "m", "-o", tmp_path / "p.geojson")
    first, second = json.loads((tmp_path / "p.geojson").read_text("utf-8"))["features"]
    assert first["geometry"] == {"type": "Point", "coordinates": [8.0, 50.0]}
    assert HOSTILE in second["properties"]["activities"]
    assert first["properties"]["group"] != second["properties"]["group"]


def test_notebook_displays_are_escaped(fit):
    frame = pd.DataFrame({"user": [HOSTILE], "item": ["<script>"]})
    for shown in (fit, qgraph.read_interactions(frame)):
        assert "&lt;script&gt;" in shown._repr_html_()
        assert "<script" not in shown._repr_html_()


def test_seasons_and_a_missing_font(fit, monkeypatch):
    monkeypatch.setattr(style, "JAPANESE_FONTS", ())
    with pytest.warns(style.MissingFontWarning, match="'寺'.*Noto Sans CJK JP") as caught:
        figure = uem.plot.seasons(fit, fit.places().index[1], k=2)
        assert figure._repr_png_().startswith(b"\x89PNG")
    assert len(caught) == 1
    posted, fitted = (ax.images[0].get_array() for ax in figure.axes[:2])
    assert posted.tolist() == [[0, 1], [0, 1]]
    np.testing.assert_allclose(fitted.sum(axis=1), 1)
    assert any("<script>$" in text.get_text() for text in figure.findobj(Text))


def test_spreading_is_the_walk_and_the_random_walk():
    path = qgraph.read_interactions(pd.DataFrame({"user": [*"aab"], "item": [*"xyy"]}))
    quantum, classical = spread(path.matrix, 1, np.linspace(0, 3, 4))
    by_distance = [1, 3, 0, 2]  # b, y, a, x
    np.testing.assert_allclose(quantum[3], qgraph.walk_matrix(path, 3.0)[1, by_distance], atol=1e-5)
    steps = np.array([[0, 1, 0, 0], [0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5], [0, 0, 1, 0]])
    np.testing.assert_allclose(classical[3], expm(3 * (steps - np.eye(4)))[0], atol=1e-6)
    lines = qgraph.plot.spreading(path, "b", 3).axes[0].lines
    np.testing.assert_allclose([line.get_ydata()[-1] for line in lines], quantum[3])


def test_a_comparison_draws_its_intervals():
    table = qgraph.compare(qgraph.simulate(), {"popular": {}, "ease": {"penalty": 50}}, seed=0)
    (bars,) = qgraph.plot.comparison(table, "recall").axes[0].collections
    expected = table.loc[("recall@10", "ease"), ["low", "high"]]
    np.testing.assert_allclose(bars.get_segments()[1][:, 0], expected)


def test_what_cannot_be_drawn_says_why():
    with pytest.raises(uem.InputError, match="no coordinates"):
        uem.plot.places(uem.fit(uem.simulate(50), "b", 2, preset="paper"))
    with pytest.raises(uem.InputError, match="not trained"):
        qgraph.plot.training(qgraph.fit(qgraph.simulate(), "popular"))
