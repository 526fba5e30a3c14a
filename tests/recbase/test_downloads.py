import hashlib
import zipfile

import pytest

import qgraph
import uem
from qgraph.data import datasets as interaction_sets
from recbase.downloads import Remote, fetch
from recbase.errors import InputError
from uem.data import datasets as cities


def remote(publisher, name, file):
    served, address, _ = publisher
    return Remote(
        name, address + file, "md5:" + hashlib.md5((served / file).read_bytes()).hexdigest()
    )


def test_a_city_is_downloaded_once_and_credited(publisher, monkeypatch):
    (publisher[0] / "Osak.csv").write_text('1,u,2020-05-01,3,"a,b"\n2,u,2020-06-01,4,"a,c"\n')
    monkeypatch.setitem(cities.FILES, "osaka", remote(publisher, "osaka.csv", "Osak.csv"))
    assert len(uem.dataset("osaka")) == 2
    assert "Thomee" in str(uem.dataset("osaka").report)
    assert publisher[2] == ["/Osak.csv"]


def test_a_member_of_a_zip(publisher, monkeypatch):
    with zipfile.ZipFile(publisher[0] / "ml-1m.zip", "w") as file:
        file.writestr("ml-1m/ratings.dat", "1::10::5::978300760\n1::11::3::978302109\n")
    files = {"ratings": remote(publisher, "ml-1m/ratings.dat", "ml-1m.zip")}
    monkeypatch.setitem(interaction_sets.FILES, "ml-1m", files)
    data = qgraph.dataset("ml-1m", min_rating=4)
    assert data.to_frame().to_numpy().tolist() == [["1", "10", 978300760]]
    assert "no commercial use" in str(data.report)


def test_a_wrong_or_missing_download_is_refused_and_not_kept(publisher, tmp_path):
    (publisher[0] / "a").write_text("right")
    wanted = remote(publisher, "a", "a")
    (publisher[0] / "a").write_text("wrong")
    for bad in (wanted, wanted._replace(url=wanted.url + "b")):
        with pytest.raises(InputError, match="Could not get"):
            fetch(bad)
    assert not list((tmp_path / "cache").iterdir())


def test_a_local_folder_needs_no_request(publisher, tmp_path):
    wanted = Remote("set/train.txt", publisher[1] + "train.txt", "md5:0")
    with pytest.raises(InputError, match=r"no set/train\.txt"):
        fetch(wanted, tmp_path)
    (tmp_path / "set").mkdir()
    (tmp_path / "set/train.txt.gz").touch()
    assert (
        fetch(wanted, tmp_path) == fetch(wanted, tmp_path / "set") == tmp_path / "set/train.txt.gz"
    )
    assert not publisher[2]
