import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array

import qgraph
from qgraph import InputError
from qgraph.data.splits import carve_validation

pairs = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 30)), min_size=1, max_size=120)


def rows(data):
    return list(map(tuple, data.to_frame()[["user", "item"]].to_numpy().tolist()))


@pytest.fixture
def read(tmp_path):
    def of(text, **options):
        (tmp_path / "f").write_text(text)
        return qgraph.read_interactions(tmp_path / "f", **options)

    return of


@pytest.mark.parametrize(
    "text",
    [
        "userId,movieId,rating,timestamp\n1,10,4,964982703\n1,11,4,964982704\n2,10,1,964982705\n",
        "Rating;Item ID;User ID\n4,5;10;1\n3;11;1\n0;12;1\n1;10;2\n",
        "user_id:token\titem_id:token\n1\t10\n1\t11\n2\t10\n1\t10\n",
        "1::10::5\n1::11::3\n2::10::1\n",
        "Ratings of 2024\n\n1,10\n1,11\n2,10\n",
        "1 10 11\n2 10\n3\n",
        "1 10 5\n1 11 3\n2 10 1\n",
    ],
)
def test_layouts(read, text):
    assert rows(read(text)) == [("1", "10"), ("1", "11"), ("2", "10")]


def test_ratings_of_zero_are_not_likes_and_every_drop_is_counted(read):
    text = "user,item,label\na,x,1\na,y,0\nb,x,5\nb,x,5\n,z,1\n"
    assert read(text).report.dropped == {
        "no user or no item": 1,
        "rated 0 or less": 1,
        "repeat of an earlier user and item": 1,
    }
    assert rows(read(text, min_rating=2)) == [("b", "x")]


def test_unknown_columns_are_listed_and_can_be_named(read):
    text = "reader,volume\n1,10\n1,11\n"
    with pytest.raises(InputError, match=r"no user column\. Its columns are 'reader', 'volume'"):
        read(text)
    assert rows(read(text, user="Reader", item=1)) == [("1", "10"), ("1", "11")]
    with pytest.raises(InputError, match="no rating column"):
        read("user,item\n1,2\n", min_rating=3)


def test_a_first_row_that_may_be_data_is_not_lost(read):
    text = "alice,Matrix\nbob,Alien\nbob,Up\n"
    with pytest.raises(InputError, match="a header"):
        read(text, user=0, item=1)
    assert len(read(text, header=False)) == 3
    assert len(read("1 10 5 881250949\n2 20 3 881250950\n")) == 2


def test_sparse_matrices_folders_and_titles(tmp_path):
    matrix = coo_array(([1, 0, 3], ([0, 0, 2], [4, 1, 0])))
    assert rows(qgraph.read_interactions(matrix)) == [(0, 4), (2, 0)]
    (tmp_path / "train.txt").write_text("1 10 11\n2 11\n")
    (tmp_path / "test.txt").write_text("2 10 12\n")
    data = qgraph.read_interactions(tmp_path, titles=pd.DataFrame({"id": [11], "title": ["Up"]}))
    assert data.filter(2).titles.fillna("").to_dict() == {"10": "", "11": "Up"}
    assert (data.shape, len(data), data.titles.dropna().to_dict()) == ((2, 3), 5, {"11": "Up"})


@given(pairs, st.integers(1, 3), st.sampled_from([None, 4, 9]))
def test_the_filter_equals_a_plain_loop(pairs, least, most):
    left = list(dict.fromkeys(pairs))
    for _ in pairs:
        counts = [pd.Series(side).value_counts().to_dict() for side in zip(*left, strict=True)]
        kept = [p for p in left if all(least <= counts[s][p[s]] <= (most or 999) for s in (0, 1))]
        if kept == left:
            break
        left = kept
    if left:
        assert (
            rows(qgraph.read_interactions(pd.DataFrame(pairs), min_count=least, max_count=most))
            == left
        )
    else:
        with pytest.raises(InputError, match="Nothing is left"):
            qgraph.read_interactions(pd.DataFrame(pairs), min_count=least, max_count=most)


@given(pairs, st.sampled_from(["random", "time", "leave-one-out"]))
def test_splits_part_the_distinct_pairs_user_by_user(pairs, how):
    frame = pd.DataFrame([*pairs, (0, 1), (0, 2), (0, 3)], columns=["user", "item"])
    data = qgraph.read_interactions(frame.assign(time=np.arange(len(frame))[::-1]))
    train, valid, test = qgraph.split(data, how)
    assert sorted(rows(train) + rows(valid) + rows(test)) == sorted(set(rows(data)))
    for user, count in enumerate(np.bincount(data.user)):
        held = 0 if count < 3 else 1 if how == "leave-one-out" else max(count // 10, 1)
        times = [part.time[part.user == user] for part in (train, valid, test)]
        assert list(map(len, times)) == [count - 2 * held, held, held]
        if held and how != "random":
            assert times[0].max() < times[1].min() <= times[1].max() < times[2].min()


def test_validation_takes_the_latest_rows_only_where_the_order_is_known(read):
    def held_out(data):
        return {item for _, item in rows(carve_validation(data, 0)[1])}

    def lines(items):
        return read("".join(f"u{n} {items}\n" for n in range(30)) + "v 8\n")

    assert held_out(lines("8 30 9 12 10")) == {"10"}
    for items in ("8 9 10 12 30", "10 12 30 8 9", "30 12 10 9 8"):
        assert len(held_out(lines(items))) == 5
    frame = lines("8 30 9 12 10").to_frame()
    assert len(held_out(qgraph.read_interactions(frame))) == 5
    assert held_out(qgraph.read_interactions(frame.assign(time=-frame.index))) == {"8"}
