import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from recbase import archive
from recbase.archive import read_archive, write_archive
from recbase.errors import InputError

HEADER = {"format": "uem-qgraph", "version": 1, "kind": "thing", "content": {}}


def read(path):
    return read_archive(path, "thing", lambda content, parts: (content, parts))


def forged(path, header=HEADER, member=None, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as file:
        file.writestr("header.json", json.dumps(header))
        if member is not None:
            file.writestr("a.npy", member)
    return path


@given(
    st.lists(st.text() | st.integers()), arrays.arrays(st.sampled_from(["f4", "i8", "?"]), (2, 3))
)
def test_round_trip(tmp_path, ids, array):
    write_archive(tmp_path / "f", "thing", {"ids": ids}, {"a": array.T})
    content, parts = read(tmp_path / "f")
    assert content == {"ids": ids}
    np.testing.assert_array_equal(parts["a"], array.T, strict=True)


@given(st.floats(0, 0.999), st.integers(1, 255), st.booleans())
def test_damage_is_refused_or_harmless(tmp_path, where, flip, cut):
    write_archive(tmp_path / "f", "thing", {"n": 1}, {"a": np.arange(50)})
    content = bytearray((tmp_path / "f").read_bytes())
    at = int(where * len(content))
    content[at] ^= flip
    (tmp_path / "f").write_bytes(content[:at] if cut else content)
    try:
        found = read_archive(tmp_path / "f", "thing", lambda c, parts: (c, parts["a"].tolist()))
    except InputError as error:
        assert "damaged" in str(error)
    else:
        assert not cut
        assert found == ({"n": 1}, list(range(50)))


def test_foreign_newer_and_hostile_files(tmp_path, monkeypatch):
    pickled, huge = io.BytesIO(), io.BytesIO()
    np.save(pickled, np.array([print], object))
    np.lib.format.write_array_header_1_0(
        huge, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    for options, message in [
        ({"header": HEADER | {"version": 2}}, "newer"),
        ({"header": HEADER | {"kind": "other"}}, "holds a other"),
        ({"header": [1]}, "damaged"),
        ({"member": pickled.getvalue()}, "does not hold numbers"),
        ({"member": huge.getvalue()}, "wrong length"),
        ({"member": bytes(10**6), "compression": zipfile.ZIP_DEFLATED}, "compressed"),
    ]:
        with pytest.raises(InputError, match=message):
            read(forged(tmp_path / "f", **options))
    monkeypatch.setattr(archive, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="limit"):
        read(forged(tmp_path / "f"))


def test_a_failed_save_leaves_only_the_old_file(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(InputError, match="Cannot save"):
        write_archive(tmp_path / "f", "thing", {"id": object()}, {})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]


def test_a_killed_save_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "f").write_text("old")
    script = (
        "import os, sys; from recbase.files import atomic_write\n"
        "with atomic_write(sys.argv[1]) as file: file.write(b'new'); file.flush(); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "f"]).returncode == 9
    assert (tmp_path / "f").read_text() == "old"
