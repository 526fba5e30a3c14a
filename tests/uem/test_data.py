import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import uem
from uem import InputError
from uem.data.clustering import find_centres, on_sphere

METRE = 1 / 111_195  # of latitude, in degrees


def read(**columns_and_options):
    lists = {name: value for name, value in columns_and_options.items() if isinstance(value, list)}
    options = {name: value for name, value in columns_and_options.items() if name not in lists}
    return uem.read_posts(pd.DataFrame({"user": "u", "place": "p"} | lists), **options)


def words(posts):
    return posts.to_frame()["words"].tolist()


def slots(posts):
    return posts.to_frame()["time"].tolist()


@pytest.mark.parametrize(
    "cells",
    [
        [["hot spring", "tea"], [], ["tea"]],
        ["hot spring,tea", None, "tea"],
        ["hot spring ; tea;", "", " tea"],
        ["hot spring|tea", "NaN", "tea"],
        ["['hot spring', 'tea']", "[]", "['tea']"],
        ['{"hot spring",tea}', "{}", "{tea}"],
    ],
)
def test_tags_in_any_form(cells):
    assert words(read(tags=cells)) == [["hot spring", "tea"], [], ["tea"]]


def test_labels_text_and_tokenizers():
    assert words(read(category=["Noodle House"])) == [["Noodle House"]]
    assert words(read(words=["tea moss"])) == [["tea", "moss"]]
    assert words(read(caption=["Großer Garten, हिन्दी! https://a.b/c"])) == [
        ["großer", "garten", "हिन्दी"]
    ]
    with pytest.raises(InputError, match="tokenizer"):
        read(text=["清水寺で紅葉を見ました"])
    assert words(read(text=["紅葉を見る"], tokenizer=lambda text: text.split("を"))) == [
        ["紅葉", "見る"]
    ]


def test_frequency_cuts():
    posts = read(
        tags=["all,some,rare,rare", "all,some", "all"], min_word_count=2, max_word_share=0.9
    )
    assert words(posts) == [["some"], ["some"], []]
    assert len(posts.ids["activity"]) == 1


def test_months_without_days_have_seasons_but_no_weekdays():
    frame = pd.DataFrame({"user": "u", "place": "p", "time": ["2024-05", "2023-12"], "words": "w"})
    assert uem.read_posts(frame, slots="season").to_frame()["time"].tolist() == [
        "Mar-May",
        "Dec-Feb",
    ]
    with pytest.raises(uem.InputError, match="no days"):
        uem.read_posts(frame, slots="weekday")


@pytest.mark.parametrize(
    ("kind", "slot"),
    [
        ("month", "March"),
        ("season", "Mar-May"),
        ("weekday", "Friday"),
        ("hour", "07:00"),
        ("part-of-day", "morning"),
    ],
)
def test_slots_follow_local_time(kind, slot):
    for options in (
        {"time": ["2024-03-01 07:30"]},
        {"time": ["2024-03-01 07:30"], "timezone": "Asia/Tokyo"},
        {"time": ["2024-03-01T07:30+09:00"]},
        {"time": ["2024-02-29T22:30Z"], "timezone": "Asia/Tokyo"},
        {"time": [1709245800], "timezone": "Asia/Tokyo"},
        {"time": [pd.Timestamp("2024-03-01 07:30", tz="Asia/Tokyo")]},
        {"utc_time": ["2024-02-29 22:30"], "timezone_offset": [540]},
        {"time": [1709245800], "utc_offset": ["+09:00"]},
        {"time": [1709245800], "utc_offset": [900]},
        {"time": [1709245800 + 10 * 3600], "utc_offset": [-3600]},
        {"date": ["2024-03-01"], "time": ["7:30"]},
        {"time": ["2024年3月1日（金）午前7時"]},
    ):
        assert slots(read(slots=kind, **options)) == [slot], options


def test_times_that_cannot_give_the_slots():
    for options, message in (
        ({"time": [1709245800]}, "timezone="),
        ({"time": ["2024-03-01"]}, "no times of day"),
        ({"time": ["spring"]}, "holds labels"),
        ({"time": [1709245800], "timezone": "Mars"}, "Unknown timezone"),
    ):
        with pytest.raises(InputError, match=message):
            read(slots="hour", **options)


def test_labels_stay_as_given_and_only_placeless_posts_are_dropped():
    posts = read(time=["10", "", "9", "9"], place=["a", "b", "a", None], words=["x", "y", "", "z"])
    assert posts.ids["time"].ids.tolist() == ["9", "10"]
    assert (slots(posts), words(posts)) == (["10", None, "9"], [["x"], ["y"], []])
    assert posts.report.dropped == {"no place": 1}


def test_files_with_no_header(tmp_path):
    (tmp_path / "city").write_text(
        '1,007,2010-06-28 20:02:04.0,20,"a,b"\n2,007,2010-07-28 20:02:04.0,NA,"c"\n'
    )
    assert uem.read_posts(tmp_path / "city").to_frame().to_numpy().tolist() == [
        ["007", "June", "20", ["a", "b"]],
        ["007", "July", "NA", ["c"]],
    ]
    (tmp_path / "ends").write_text((tmp_path / "city").read_text().replace("\n", ",\n"))
    assert words(uem.read_posts(tmp_path / "ends")) == [["a", "b"], ["c"]]
    fields = dict.fromkeys(range(23), "0") | {
        1: "1@N0",
        3: "2011-04-11 10:20:13.0",
        8: "a+b,%E4%BA%AC",
        10: "135.7",
        11: "35",
    }
    (tmp_path / "yfcc").write_text("\t".join(fields.values()) + "\n")
    assert uem.read_posts(tmp_path / "yfcc").to_frame().to_numpy().tolist() == [
        ["1@N0", "April", "35.000000N135.700000E", ["a b", "京"]]
    ]
    (tmp_path / "other").write_text("7,2010-06-28,20,a,1\n7,2010-06-29,21,b,2\n")
    with pytest.raises(InputError, match="found no user column"):
        uem.read_posts(tmp_path / "other")


def test_a_side_table_names_the_places(tmp_path):
    (tmp_path / "p").write_text(
        "poiID;poiName;lat;long\n1;Caf%C3%A9_Royal;34,6; 135,4\n5;Other;1;1\n"
    )
    details = read(place=[2, 1], places=tmp_path / "p").place_details
    assert details.iloc[1].tolist() == ["Café Royal", 34.6, 135.4]
    assert details.iloc[0].isna().all()


@given(st.integers(0, 999), st.sampled_from([0.0, 60.0, -89.99]), st.sampled_from([20.0, 300.0]))
def test_every_point_is_near_a_centre_in_any_order_of_rows(seed, lat, radius):
    random = np.random.default_rng(seed)
    degrees = np.array([lat, 180]) + random.normal(0, 200 * METRE, (80, 2))
    user, order = random.integers(9, size=80), random.permutation(80)
    centres = find_centres(degrees, user, radius)
    assert (
        np.linalg.norm(on_sphere(degrees)[:, None] - on_sphere(centres), axis=2).min(axis=1).max()
        <= radius
    )
    np.testing.assert_array_equal(find_centres(degrees[order], user[order], radius), centres)


def test_a_street_does_not_chain_and_later_posts_share_its_places():
    street = pd.DataFrame({"user": "u", "lat": 35 + np.arange(200) * 10 * METRE, "lon": 135.0})
    posts = uem.read_posts(street)
    assert 10 <= len(posts.ids["place"]) <= 20
    later = uem.read_posts(
        pd.concat([street.iloc[[150, 3]], street.head(1).assign(lat=36)]), like=posts
    )
    assert later.to_frame()["place"].tolist() == posts.to_frame()["place"][[150, 3]].tolist()
    assert later.report.kept == 2
    with pytest.raises(InputError, match="swapped"):
        uem.read_posts(street, lat="lon", lon="lat")


def test_the_four_splits(posts):
    days = np.random.default_rng(0).permutation(len(posts))
    posts = uem.read_posts(
        posts.to_frame().assign(time=np.datetime64("2020-01-01") + days.astype("m8[D]"))
    )

    def visits(part):
        return set(zip(part.user, part.place, strict=True))

    for how in ("visit", "photo", "time", "user"):
        train, test, history = uem.split(posts, how)
        assert len(train) + len(test) + len(history or []) == len(posts)
        assert bool(visits(train) & visits(test)) == (how in ("photo", "time"))
        if how == "time":
            assert all(
                train.taken[train.user == u].max() < test.taken[test.user == u].min()
                for u in set(test.user)
            )
    assert set(test.user) <= set(history.user) and not set(history.user) & set(train.user)
    assert not visits(history) & visits(test)
