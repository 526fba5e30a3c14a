from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recbase.errors import InputError
from recbase.tables.times import read_times

SPELLINGS = [
    "%Y-%m-%d %H:%M:%S.0",
    "%Y-%m-%dT%H:%M",
    "%Y/%m/%d %H:%M",
    "%Y:%m:%d %H:%M:%S",
    "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M %p",
    "%d.%m.%Y, %H:%M",
    "%d %B %Y %H:%M",
    "%b %d, %Y at %I:%M%p",
    "%d-%b-%y %H:%M",
    "%a %b %d %H:%M:%S +0000 %Y",
    "%A, %d %b %Y %H:%M GMT",
    "%Y年%m月%d日 %H時%M分",
    "%Y%m%dT%H%M%S",
    "%Y%m%d%H%M%S",
]
moments = st.lists(st.datetimes(datetime(1990, 1, 1), datetime(2040, 1, 1)), max_size=4).map(
    lambda some: [m.replace(second=0, microsecond=0) for m in (datetime(2012, 4, 23, 18, 5), *some)]
)


def written(*texts, order=None):
    return read_times(pd.Series(texts), order).written.astype(str).tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling(spelling):
    assert written(datetime(2012, 4, 23, 0, 5).strftime(spelling)) == ["2012-04-23T00:05:00"]


@given(moments, st.sampled_from(SPELLINGS))
def test_any_moments_in_any_spelling(moments, spelling):
    assert written(*(m.strftime(spelling) for m in moments)) == [m.isoformat() for m in moments]


@given(moments, st.sampled_from([1, 1000, 10**6, 10**9]))
def test_unix_times_in_any_unit(moments, unit):
    seconds = np.array(moments, "M8[s]")
    times = read_times(pd.Series(seconds.astype(int) * unit))
    assert (abs(times.written - seconds) <= np.timedelta64(1, "s")).all()
    assert (times.offset == 0).all()


@given(moments, st.sampled_from(["%Y-%m", "%Y/%m", "%m/%Y", "%B %Y", "%b-%Y", "%Y年%m月"]))
def test_months_without_days(moments, spelling):
    times = read_times(pd.Series([*(m.strftime(spelling) for m in moments), ""]))
    np.testing.assert_array_equal(times.written, np.array([*moments, "NaT"], "M8[M]"))
    assert not (times.has_days or times.has_clock.any())


def test_months_are_not_guessed_from_spans_or_quarters():
    for texts in (["2009/10", "2011/12"], ["2024-1", "2024-4"]):
        with pytest.raises(InputError, match="a quarter or a span"):
            written(*texts)
    found = written("2009/10", "2024-1", "2024-05", "2024-06-17", "0")
    assert [day[:10] for day in found] == [
        "2009-10-01",
        "2024-01-01",
        "2024-05-01",
        "2024-06-17",
        "NaT",
    ]


def test_offsets_spreadsheet_days_and_eras():
    times = read_times(pd.Series(["2024-01-31T23:30:00+09:00", "2024-01-31 23:30 -0500", ""]))
    assert times.instants.astype(str).tolist() == [
        "2024-01-31T14:30:00",
        "2024-02-01T04:30:00",
        "NaT",
    ]
    assert written("45292,75") == ["2024-01-01T18:00:00"]
    assert written("令和6年1月2日(火) 午後3:04") == ["2024-01-02T15:04:00"]


def test_day_and_month_are_never_guessed():
    with pytest.raises(InputError, match=r"ambiguous.*'dmy' or 'mdy'"):
        written("01/02/2024", "03/04/2024")
    with pytest.raises(InputError, match="order"):
        written("13/02/2024", "02/13/2024")
    with pytest.raises(InputError, match="ambiguous"):
        written("24/02/13")
    assert written("01/02/2024", order="dmy") == ["2024-02-01T00:00:00"]
    assert written("01/02/2024", "01/13/2024")[0] == "2024-01-02T00:00:00"


def test_labels_are_not_dates_and_bad_dates_are_not_labels():
    assert read_times(pd.Series(["spring", "May"])) is None
    assert read_times(pd.Series(["0", "11"])) is None
    with pytest.raises(InputError, match="is not a date"):
        written("3. März 2020")
    assert read_times(pd.Series(["2020-03-03"] * 200 + ["2020-02-31"])).unreadable == 1
