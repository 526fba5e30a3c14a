import json
import subprocess
import sys

import pytest

import qgraph
from qgraph.cli import main


@pytest.fixture
def ratings(tmp_path):
    frame = (
        qgraph.simulate(60, 40, 12)
        .to_frame()
        .replace({"reader-001": "007", "reader-002": "7", "reader-003": "NA"})
    )
    frame.replace({"travel-01": "=1+1"}).to_csv(tmp_path / "ratings.csv", index=False)
    return tmp_path / "ratings.csv"


def test_fit_then_recommend(command, ratings, tmp_path):
    (tmp_path / "titles.csv").write_text("item,title\n=1+1,Two\n")
    code, out, err = command(
        main, "fit", ratings, "-o", tmp_path / "m", "--titles", tmp_path / "titles.csv"
    )
    assert (code, out) == (0, "")
    assert "kept" in err
    users = ["--user", "007", "--user", "7", "--user", "NA"]
    _, out, _ = command(main, "recommend", tmp_path / "m", *users, "-k", 1, "--format", "json")
    assert [row["user"] for row in json.loads(out)] == ["007", "7", "NA"]
    _, out, _ = command(
        main,
        "recommend",
        tmp_path / "m",
        "--history",
        "travel-02",
        "--candidate",
        "=1+1",
        "--format",
        "csv",
    )
    assert out.splitlines()[1].startswith("new,1,'=1+1,Two,")


def test_evaluate_one_model_or_several(command, ratings):
    _, out, _ = command(
        main, "evaluate", ratings, "--model", "ease", "--set", "penalty=20", "--format", "json"
    )
    expected = qgraph.evaluate(ratings, "ease", penalty=20).summary.to_dict()
    assert {row["metric"]: row["value"] for row in json.loads(out)} == expected
    _, out, _ = command(main, "evaluate", ratings, "--model", "ease", "--model", "popular")
    assert out.split()[:6] == ["metric", "model", "mean", "difference", "low", "high"]


def test_bad_input_gets_one_message_and_harms_nothing(command, ratings, tmp_path):
    output, before = tmp_path / "m", ratings.read_text()
    output.write_text("precious")
    (tmp_path / "empty.csv").touch()
    for arguments, message in [
        (["fit", ratings, "-o", output, "--user", "who"], "no column 'who'"),
        (["fit", tmp_path / "empty.csv", "-o", output], "no rows"),
        (["fit", tmp_path / "absent.csv", "-o", output], "no file"),
        (["fit", ratings, "-o", output, "--min-count", 999], "Nothing is left"),
        (["fit", ratings, "-o", output, "--set", "seed=1"], "NAME=VALUE"),
        (["fit", ratings, "-o", ratings], "also an input"),
        (["fit", ratings, "-o", tmp_path / "no/m"], "does not exist"),
        (["recommend", output], "damaged"),
    ]:
        code, out, err = command(main, *arguments)
        assert (code, out, err.count("error:")) == (1, "", 1)
        assert message in err
    assert (output.read_text(), ratings.read_text()) == ("precious", before)


def test_help_loads_nothing_heavy():
    script = "import sys, qgraph.cli, uem.cli; sys.exit(bool({'jax', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
