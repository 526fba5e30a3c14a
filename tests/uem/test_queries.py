"""Every split of the four fields into given and asked, against the whole cube."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import uem
from uem import InputError
from uem.data.posts import FIELDS
from uem.model.spec import SOURCE_TABLES
from uem.model.tables import to_tables

ROLES = [roles for roles in product(("given", "asked", "summed"), repeat=4) if "asked" in roles]
PAPER = {
    "equations 8-13": ("given", "summed", "summed", "asked"),
    "equations 14-16": ("given", "given", "summed", "asked"),
    "equations 17-19": ("given", "asked", "summed", "given"),
    "equations 20-22": ("given", "asked", "asked", "asked"),
}
VISITOR = "visitor-001"


def cube(fit):
    """p(user, place, time, activity), as the paper writes it, averaged over the starts."""
    total, sources = 0, fit.result.layout.spec.sources
    for run in range(len(fit.result.trace)):
        t = to_tables(fit.result.layout, fit.result.mean(run))
        eta = t["eta"] if sources else np.ones((len(t["phi"].T), 1))
        owner = fit.settings["calendar"][0]
        groups = np.einsum(f"g,gu,gl,{owner}t->gult", t["theta"], t["pi"], t["phi"], t["tau"])
        total += np.einsum("gult,l,gw->ultw", groups, eta[:, -1], t["sigma"])
        for at, field in enumerate(sources):
            axis = {"place": "l", "time": "t", "user": "u"}[field]
            total += np.einsum(f"gult,l,{axis}w->ultw", groups, eta[:, at], t[SOURCE_TABLES[field]])
    return total / len(fit.result.trace)


def check(fit, roles, k=6):
    given, asked = (
        [f for f, role in zip(FIELDS, roles, strict=True) if role == r] for r in ("given", "asked")
    )
    joint = cube(fit).sum(
        axis=tuple(at for at, role in enumerate(roles) if role == "summed"), keepdims=True
    )
    conditional = joint / joint.sum(axis=tuple(map(FIELDS.index, asked)), keepdims=True)
    ids = fit.posts.ids
    table = fit.recommend(
        asked, k=k, exclude_seen=False, **{f: list(ids[f].ids[[2, 0, 1]]) for f in given}
    )
    at = tuple(ids[f].rows(table[f]) if f in table else 0 for f in FIELDS)
    np.testing.assert_allclose(table["probability"], conditional[at], rtol=1e-4)
    for row, listed in zip(
        [2, 0, 1], np.split(table["probability"].to_numpy(), 3 if given else 1), strict=False
    ):
        values = conditional[tuple(row if f in given else slice(None) for f in FIELDS)]
        np.testing.assert_allclose(listed, np.sort(values, axis=None)[::-1][:k], rtol=1e-4)


@pytest.mark.parametrize("calendar", ["group", "user"])
def test_any_split_of_the_fields(posts, calendar):
    fit = uem.fit(posts, "st", 3, concentration=0.3, burst=0, calendar=calendar, restarts=3)
    for roles in ROLES:
        check(fit, roles)


@pytest.mark.parametrize("model", ["b", "s", "t", "st"])
def test_the_paper_s_equations(posts, model):
    fit = uem.fit(posts, model, 3, preset="paper")
    for roles in PAPER.values():
        check(fit, roles)


def test_visited_places_are_left_out_without_renormalising(fit, posts):
    user = posts.ids["user"].ids[np.argmin(np.abs(posts.visited.sum(axis=1) - 3))]
    visited = set(posts.to_frame().query("user == @user")["place"])
    for target in ("place", "experience"):
        everything = fit.recommend(target, user=user, k=9999, exclude_seen=False)
        expected = everything[~everything["place"].isin(visited)].head(8).drop(columns="rank")
        listed = fit.recommend(target, user=user, k=8).drop(columns="rank")
        assert 0 < len(listed) < len(everything)
        assert everything["probability"].sum() == pytest.approx(1, rel=1e-4)
        pd.testing.assert_frame_equal(listed, expected.reset_index(drop=True))


def test_a_new_visitor_s_history_points_to_their_group(separated):
    fit = uem.fit(separated(900, "b"), "b", 3, preset="paper", restarts=2)
    last_group = list(fit.posts.ids["place"].ids[6:])
    history = pd.DataFrame(
        {"place": [last_group[0]] * 3, "words": [["street-food"], [], ["unheard-of"]]}
    )
    listed = fit.recommend("place", history=history, k=2, interval=0.9)
    assert set(listed["place"]) == set(last_group[1:])
    assert not set(fit.recommend("place", k=3)["place"]) & set(last_group)
    with pytest.raises(InputError, match="Unknown place: 'Atlantis'"):
        fit.recommend("place", history=[{"place": "Atlantis"}])


def test_places_by_name_candidates_and_distance(posts):
    ids = list(posts.ids["place"].ids)
    details = pd.DataFrame(
        {
            "id": ids,
            "name": [f"No {at}" for at in range(7)],
            "lat": 35 + np.arange(7) / 100,
            "lon": 135,
        }
    )
    fit = uem.fit(uem.read_posts(posts.to_frame(), places=details), "b", 2, preset="paper")
    assert set(fit.recommend("experience", near=(35, 135), within=1200, k=999)["name"]) == {
        "No 0",
        "No 1",
    }
    assert set(fit.recommend("place", candidates=[ids[3], "no 5"])["name"]) == {"No 3", "No 5"}
    assert fit.recommend("place", near=(0, 0), within=5).empty
    assert fit.recommend("experience", near=(0, 0), within=5).empty


@pytest.mark.slow
def test_intervals_hold_the_probability_and_narrow_with_data(separated):
    widths = []
    for size in (200, 5000):
        table = uem.fit(separated(size, "b"), "b", 3, preset="paper").recommend(
            "activity", user=VISITOR, interval=0.9
        )
        assert table["probability"].between(table["low"], table["high"]).all()
        widths.append((table["high"] - table["low"]).mean())
    assert widths[1] < widths[0] / 3


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("weather", {}, "target must be"),
        ("place", {"user": "nobody"}, "Unknown user: 'nobody'"),
        ("place", {"place": "Old Temple"}, "cannot also be given"),
        ("time", {"user": [VISITOR] * 2, "place": ["Old Temple"] * 3}, "equal length"),
        ("place", {"k": 0}, "k must be"),
        ("place", {"near": (1, 2), "within": 5}, "no coordinates"),
        ("time", {"candidates": ["Old Temple"]}, "no place is asked"),
    ],
)
def test_bad_questions(fit, target, options, message):
    with pytest.raises(InputError, match=message):
        fit.recommend(target, **options)


def test_excluded_places_are_never_listed(fit, posts):
    first, second, third = posts.ids["place"].ids[:3]
    listed = fit.recommend("place", candidates=[first, second, third], exclude=second)
    assert set(listed["place"]) == {first, third}
