"""Published files, with their real quirks, from the folder that $UEM_QGRAPH_DATA names."""

import pytest

import qgraph
import uem


def find(folder, pattern):
    return next(folder.rglob(pattern), None) or pytest.skip(f"no {pattern}")


@pytest.mark.parametrize(
    ("pattern", "counts"),
    [
        ("ml-1m", (6_040, 3_706, 1_000_209)),
        ("ml-latest-small", (610, 9_724, 100_836)),
        ("recbole-ml-100k", (943, 1_682, 100_000)),
        ("gowalla", (29_858, 40_981, 1_027_370)),
        ("yelp2018", (31_668, 38_048, 1_561_406)),
        ("amazon-book-kgat", (70_679, 24_915, 846_434)),
        ("amazon-beauty-5core", (22_363, 12_101, 198_502)),
    ],
)
def test_interactions_have_their_published_counts(real_data, pattern, counts):
    data = qgraph.read_interactions(find(real_data, pattern))
    assert (*data.shape, len(data)) == counts


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("kyoto.csv*", 66_865),
        ("toronto.csv*", 32_351),
        ("edinburgh.csv*", 30_495),
        ("osaka.csv*", 7_028),
        ("perth.csv*", 3_404),
        ("delhi.csv*", 3_361),
        ("flickr-dresden.csv*", 17_879),
        ("foursquare-tokyo-head.csv*", 8_261),
        ("yfcc100m-sample.tsv", 91),  # nine of its 100 lines have no position
    ],
)
def test_posts_have_their_published_counts(real_data, pattern, count):
    assert len(uem.read_posts(find(real_data, pattern))) == count


@pytest.mark.parametrize(
    ("folder", "titles", "item", "title"),
    [
        ("ml-1m", "movies.dat", "73", "Misérables, Les (1995)"),
        ("ml-latest-small", "movies.csv", "73", "Misérables, Les (1995)"),
        ("recbole-ml-100k", "ml-100k.item", "1", "Toy Story"),
    ],
)
def test_titles(real_data, folder, titles, item, title):
    folder = find(real_data, folder)
    assert qgraph.read_interactions(folder, titles=folder / titles).titles[item] == title


def test_unix_times_in_their_zone_equal_the_camera_s_clock(real_data):
    visits = uem.read_posts(
        find(real_data, "userVisits-Osak-allPOI.csv"),
        timezone="Australia/Melbourne",
        places=find(real_data, "POI-Osak.csv"),
    )
    assert visits.taken[0] == uem.read_posts(find(real_data, "osaka.csv*")).taken[0]
    assert "Osaka Aquarium Kaiyukan" in set(visits.place_details["name"])


@pytest.mark.slow
def test_the_default_walk_beats_popularity_by_far(real_data):
    table = qgraph.compare(find(real_data, "recbole-ml-100k"), ["popular", "walk"], seed=0)
    assert table.loc[("recall@10", "walk"), "low"] > 0.1
