import pytest
from PIL import ExifTags, Image, ImageDraw

import uem
from uem.cli import main
from uem.photos import folder


def photo(path, colour, taken=None, south=None):
    exif = Image.Exif()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    if south:
        exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "S", 2: south, 3: "E", 4: (115.0, 51.0, 0.0)})
    image = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(image).ellipse((50, 50, 250, 250), colour)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, exif=exif)


@pytest.fixture
def photos(tmp_path):
    photo(tmp_path / "trip/=ann/a.JPG", "red", "2024:04:30 18:05:00", (31.0, 57.0, 18.0))
    photo(tmp_path / "trip/b.png", "blue")
    (tmp_path / "trip/broken.jpg").write_text("not an image")
    return tmp_path / "trip"


@pytest.fixture
def labelled(monkeypatch):
    """Puts a labeller that names the centre's colour in the model's place; lists what it sees."""
    seen = []

    def label(images):
        seen.extend(images)
        return [
            ["red" if image.getpixel((150, 150))[0] > 99 else "blue", "disc"] for image in images
        ]

    monkeypatch.setattr(folder, "load_labeller", lambda *_: label)
    return seen


def test_a_folder_becomes_posts(command, photos, labelled, tmp_path):
    code, _, err = command(main, "photos", photos, "-o", tmp_path / "posts.csv")
    assert code == 0
    assert "unreadable: 'broken.jpg'" in err
    assert (tmp_path / "posts.csv").read_text("utf-8-sig").splitlines()[1:] == [
        "'=ann/a.JPG,'=ann,2024-04-30 18:05:00,-31.955,115.85,red;disc",
        "b.png,trip,,,,blue;disc",
    ]
    assert uem.read_posts(tmp_path / "posts.csv").to_frame()["words"].tolist() == [["red", "disc"]]


def test_only_new_photos_or_new_labels_are_worked_on_again(photos, labelled, tmp_path):
    journal = tmp_path / "journal"
    first = uem.label_photos(photos, journal=journal).posts
    journal.write_text(journal.read_text() + '\n["cut sh')
    photo(photos / "c.jpg", "red")
    assert uem.label_photos(photos, journal=journal).posts.head(2).equals(first)
    assert len(labelled) == 3
    uem.label_photos(photos, journal=journal, labels=["other"])
    assert len(labelled) == 6


@pytest.mark.photos
@pytest.mark.filterwarnings("ignore")
def test_the_real_model(photos):
    labels = ["a blue circle", "a red circle", "a forest", "a train", "a crowd", "a cake"]
    words = uem.label_photos(photos, labels=labels).posts["words"].str.split(";")
    assert words.str[0].tolist() == ["a red circle", "a blue circle"]
    assert (uem.label_photos(photos).posts["words"].str.count(";") == 4).all()
