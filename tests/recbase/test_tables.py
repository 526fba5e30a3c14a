import csv
import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recbase.errors import InputError
from recbase.tables import read
from recbase.tables.cells import read_ids, read_numbers
from recbase.tables.read import read_table
from recbase.tables.write import as_csv, as_json, as_table

KNOWN = {"user", "item", "rating"}
NAMES = ["user", "item", "rating"]
ROWS = [["007", "a b", "1"], ["7", "x,y;z", "2"], ["NA", 'say "hi"', "3"], ["007", "=1+1", "4"]]


def written(rows, separator=",", end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=end).writerows(rows)
    return text.getvalue()


@pytest.fixture
def cells(tmp_path):
    def of(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        table = read_table(path, KNOWN, **options)
        return [[cell.strip() for cell in row] for row in table.cells.to_numpy().tolist()]

    return of


identifier = st.text("ab01 ,;|\"'=-é京", min_size=1, max_size=6).map(str.strip).filter(bool)


@given(
    st.lists(st.lists(identifier, min_size=3, max_size=3), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([[], [["Export of 2024"]], [["My ratings", "", ""], []], [[], []]]),
    st.sampled_from([str, str.upper, " {} ".format]),
    st.booleans(),
)
def test_a_table_reads_alike_however_it_was_saved(
    cells, rows, separator, end, encoding, title, spell, zipped
):
    grid = [*title, list(map(spell, NAMES)), rows[0], [], ["", "", ""], *rows[1:]]
    content = written(grid, separator, end).encode(encoding)
    assert cells(gzip.compress(content) if zipped else content) == rows


@given(st.binary(max_size=200) | st.text('a1,;"\n\t :{}[', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_a_clear_error(tmp_path, content):
    (tmp_path / "f").write_bytes(content)
    try:
        table = read_table(tmp_path / "f", KNOWN, lists=True)
    except InputError as error:
        assert str(tmp_path) in str(error)
    else:
        assert table.report.kept == len(table.cells) > 0


@pytest.mark.parametrize(
    ("encoding", "items"),
    [
        ("cp932", ["清水寺", "金閣寺", "ラーメン"]),
        ("cp932", ["京都", "大阪", "奈良"]),
        ("cp1252", ["Café", "Großer Garten", "Hôtel de Ville"]),
        ("cp1252", ["Amélie", "Léon", "Les Misérables"]),
        ("cp1252", ["Léon", "Up"]),
        ("cp932", [*["plain"] * 30_000, "京都"]),
        ("utf-8", ["é", "★☆", "😀"]),
    ],
)
def test_excel_s_encodings(cells, encoding, items):
    rows = [[f"u{at}", item, "1"] for at, item in enumerate(items)]
    assert cells(written([NAMES, *rows]).encode(encoding)) == rows


def test_a_named_encoding_is_used(cells):
    assert cells("user,item\n1,Кремль\n".encode("cp1251"), encoding="cp1251") == [["1", "Кремль"]]
    with pytest.raises(InputError, match="encoding"):
        cells("user,item\n1,é\n".encode("cp1252"), encoding="utf-8")


def test_other_formats(cells, tmp_path):
    frame = pd.DataFrame(ROWS[:3], columns=NAMES)
    frame.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    assert [row[-3:] for row in cells((tmp_path / "a.xlsx").read_bytes())] == ROWS[:3]
    assert cells(frame.to_parquet()) == ROWS[:3]
    assert cells(frame.to_json(orient="records", lines=True)) == ROWS[:3]
    assert cells("1::2::3\n1::4::5\n") == [["1", "2", "3"], ["1", "4", "5"]]
    assert cells("sep=;\n" + written([NAMES, *ROWS], ";")) == ROWS


def test_a_merged_cell_counts_for_each_of_its_rows(cells, tmp_path):
    rows = [["ann", "a", "1"], ["ann", "b", "2"], ["bob", "a", "3"]]
    frame = pd.DataFrame(rows, columns=NAMES).set_index(NAMES[:2])
    frame.to_excel(tmp_path / "a.xlsx", merge_cells=True, startrow=2, startcol=1)
    assert [row[-3:] for row in cells((tmp_path / "a.xlsx").read_bytes())] == rows


def test_short_rows_are_padded_and_repeated_headers_dropped(cells):
    text = 'user,item,rating\n1,2\nuser,item,rating\n3, "a,\nb",5\n'
    assert cells(text) == [["1", "2", ""], ["3", "a,\nb", "5"]]


def test_rules_footers_and_pandas_numbered_header_are_not_data(cells):
    assert cells("user,item\n----,----\na,1\n\ufeffuser,item\nb,2\nTotal,3\n") == [
        ["a", "1"],
        ["b", "2"],
    ]
    assert cells("0,1,2\n5,10,4\n5,11,3\n") == [["5", "10", "4"], ["5", "11", "3"]]
    assert cells('{"user": "a", "item": "cut \\ud83d"}') == [["a", "cut \ufffd"]]


def test_a_cut_last_line_is_reported(tmp_path):
    (tmp_path / "f").write_text("user,item,rating\n1,200,3\n1,201,3\n4,20")
    assert read_table(tmp_path / "f", KNOWN).report.dropped == {"the last line is cut short": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("user,item\n", "no rows"),
        ("user,item\n1,2\n3,4,5\n", "row 3: 3 fields"),
        ('user,item\n1,2\n3,"four\n5,6\n7,8\n', "row 3: a quote is not closed"),
        ('{"user": 1}\n{"user"\n', "line 2"),
        (gzip.compress(b"user,item\n1,2\n" * 99)[:-9], "incomplete gzip"),
        (b"PAR1 and no more", "Parquet"),
        (b"PK\x03\x04 and no more", "spreadsheet"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0", "not text|encoding"),
        ("1," * 2500 + "\n", "columns; the limit"),
    ],
)
def test_bad_files_name_the_cause(cells, content, message):
    with pytest.raises(InputError, match=message):
        cells(content)


def test_size_is_limited_after_decompression(cells, monkeypatch):
    monkeypatch.setattr(read, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="the limit"):
        cells(gzip.compress(b"1,2\n" * 1000))


def test_ids_are_opaque():
    vocabulary, rows = read_ids("user", pd.Series(["007", "7", "NA", " 7 ", "", "7.0"]))
    assert vocabulary.ids.tolist() == ["007", "7", "NA", "7.0"]
    assert rows.tolist() == [0, 1, 2, 1, -1, 3]
    assert vocabulary.rows([7, "007"]).tolist() == [1, 0]
    for cells in (["1.0", "", "2.0"], [1, " 1", "", "2"], [1.0, None, 2.0]):
        assert list(map(str, read_ids("user", pd.Series(cells))[0].ids)) == ["1", "2"]
    for cells in (["1", "1.23457E+11"], [1234567890123456789, None]):
        with pytest.raises(InputError, match="rounded"):
            read_ids("user", pd.Series(cells))


def test_numbers():
    def numbers(*texts, **options):
        return read_numbers(pd.Series(texts), **options).tolist()

    assert numbers("3,5", " 4 ", "1.234,5") == [3.5, 4, 1234.5]
    assert numbers("1,234", "2.5") == [1234, 2.5]
    assert numbers("51,041", below_1000=True) == [51.041]
    assert np.isnan(numbers("NA", "")).all()
    for texts, message in ((["1,234"], "thousands"), (["1", "five"], "row 1.*'five'")):
        with pytest.raises(InputError, match=message):
            numbers(*texts)


def test_text_stays_text_on_the_way_out():
    frame = pd.DataFrame({"id": ["=1+1", "@x", "-5", "+a", "\x1b[2J"], "score": -1.5})
    assert [row[0] for row in csv.reader(io.StringIO(as_csv(frame)))][1:5] == [
        "'=1+1",
        "'@x",
        "-5",
        "'+a",
    ]
    assert [row["id"] for row in json.loads(as_json(frame))] == frame["id"].tolist()
    assert "\x1b" not in as_table(frame)
