import json

import pytest

from uem.cli import main

QUICK = ["--preset", "paper", "--groups", 3]


@pytest.fixture
def file(posts, tmp_path):
    frame = posts.to_frame().replace({"visitor-001": "007", "visitor-002": "7"})
    frame.assign(words=frame["words"].str.join(";")).to_csv(tmp_path / "posts.csv", index=False)
    return tmp_path / "posts.csv"


def test_fit_then_the_four_questions_and_a_diagnosis(command, file, posts, tmp_path):
    model = tmp_path / "m"
    assert command(main, "fit", file, "-o", model, *QUICK)[:2] == (0, "")
    user, place = posts.to_frame().query("user > 'visitor-002'").iloc[0][["user", "place"]]
    for arguments, columns in [
        (["activity"], ["user", "rank", "activity"]),
        (["activity", "--place", place], ["user", "place", "rank", "activity"]),
        (["place", "--activity", "picnic"], ["user", "activity", "rank", "place"]),
        (["experience"], ["user", "rank", "place", "time", "activity"]),
    ]:
        _, out, _ = command(
            main,
            "recommend",
            model,
            *arguments,
            "--user",
            user,
            "--include-seen",
            "-k",
            2,
            "--format",
            "json",
        )
        assert [list(row) for row in json.loads(out)] == [[*columns, "probability"]] * 2
    assert json.loads(command(main, "diagnose", model, "--format", "json")[1])["ok"]
    code, out, err = command(main, "recommend", model, "place", "--user", "nobody")
    assert (code, out) == (1, "")
    assert err.startswith("error: Unknown user: 'nobody'")


def test_evaluate(command, file):
    _, out, _ = command(main, "evaluate", file, *QUICK, "--format", "json")
    rows = json.loads(out)
    assert {row["model"] for row in rows} == {"UEM", "popular", "personal"}
    assert len({row["question"] for row in rows}) == 5


def test_a_missing_column_harms_no_output(command, tmp_path):
    (tmp_path / "posts.csv").write_text("user,when\n1,2020-01-01\n")
    (tmp_path / "m").write_text("precious")
    code, _, err = command(main, "fit", tmp_path / "posts.csv", "-o", tmp_path / "m")
    assert (code, (tmp_path / "m").read_text()) == (1, "precious")
    assert "no place column. Its columns are 'user', 'when'" in err
