"""The public interaction data sets, by name."""

from dataclasses import replace
from typing import Any

from qgraph.data.interactions import Interactions
from qgraph.data.read import read_interactions
from recbase.downloads import Remote, fetch
from recbase.errors import require_choice
from recbase.files import PathLike

LIGHTGCN = (
    "https://raw.githubusercontent.com/kuandeng/LightGCN/"
    "b067ec05f16a24e0e1efe63cd82385f0c469af20/Data/"
)
SPLIT_CREDIT = "split by Wang et al. 2019 and He et al. 2020, who state no licence"


def _standard_split(name: str, train: str, test: str) -> dict[str, Remote]:
    return {
        part: Remote(f"{name}/{part}.txt", f"{LIGHTGCN}{name}/{part}.txt", f"md5:{checksum}")
        for part, checksum in (("train", train), ("test", test))
    }


FILES = {
    "ml-1m": {
        "ratings": Remote(
            "ml-1m/ratings.dat",
            "https://files.grouplens.org/datasets/movielens/ml-1m.zip",
            "md5:c4d9eecfca2ab87c1945afe126590906",
        )
    },
    "gowalla": _standard_split(
        "gowalla", "5eec1eb2edb8dd648377d348b8e136cf", "c04e2c4bcd2389f53ed8281816166149"
    ),
    "yelp2018": _standard_split(
        "yelp2018", "1b8b5d22a227e01d6de002c53d32b4c4", "0d57d7399862c32152b045ec5d2698e7"
    ),
    "amazon-book": _standard_split(
        "amazon-book", "c916ecac04ca72300a016228258b41ed", "30f8ccfea18d25007ba9fb9aba4e174d"
    ),
}
CREDITS = {
    "ml-1m": "MovieLens-1M, Harper and Konstan 2015; cite it; no commercial use or redistribution",
    "gowalla": f"Gowalla check-ins, Cho et al. 2011; {SPLIT_CREDIT}",
    "yelp2018": f"Yelp's 2018 challenge data, under Yelp's data set terms; {SPLIT_CREDIT}",
    "amazon-book": f"Amazon book reviews, He and McAuley 2016; {SPLIT_CREDIT}",
}


def dataset(
    name: str, part: str | None = None, *, folder: PathLike | None = None, **options: Any
) -> Interactions:
    """ml-1m, gowalla, yelp2018 or amazon-book; whole, or a standard split's train or test `part`.

    It is taken from `folder` or $UEM_QGRAPH_DATA, or else downloaded from its publisher and cached.
    `options` go to `read_interactions`. The report gives the credit and terms.
    """
    require_choice("The data set", name, FILES)
    if part is not None:
        require_choice("part", part, FILES[name])
    files = [fetch(file, folder) for key, file in FILES[name].items() if part in (None, key)]
    data = read_interactions(files, **options)
    return replace(data, report=replace(data.report, source=name).note(f"credit: {CREDITS[name]}"))
