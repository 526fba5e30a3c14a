"""The paper's nine cities, by name."""

from dataclasses import replace
from typing import Any

from recbase.downloads import Remote, fetch
from recbase.errors import require_choice
from recbase.files import PathLike
from uem.data.posts import Posts
from uem.data.read import read_posts

PUBLISHER = (
    "https://raw.githubusercontent.com/YamagishiRyu/user-experience-model/"
    "e30e700e7ea721bfc85f6f33827edc9a5a2295ec/data/"
)
_CITIES = """
kyoto ids/id-Kyoto.csv df6febb2fe7060ed7fc24da4b68978579315ae33dce6b5cbb7144ef6d51f64a7
budapest Buda-allPOI.csv 9b88893a17e272426492e7bbbc1f5bdcdb7e6ac91e5d19edc21ec2ddfb0c1a5b
delhi Delh-allPOI.csv 7ef75784ffc21df422e5ce0408ae68619e2315a95bf448aa61c6442bb2090f2b
edinburgh Edin.csv 019edd24d1331c2fdea9de27c68bbbf2924abeafa9b2ba26798543506850a03e
glasgow Glas.csv d48952eb608bd7359c8cb53a9f936e23fd7ac089aea01da89fa63119fe2f3853
osaka Osak.csv 89c521a202f2cc995d72397e1e9fc20158318d9b7fff07a68f8098a5f64bdbfd
perth Pert-allPOI.csv 8ead17bdf475831635297b6b0f2711a40ce232e118a04a60d6963f79b65d56c8
toronto Toro.csv be4934c7d79cef9b21c5450724a09a85c60015fc6bdd15164d9b9c87dbde41c1
vienna Vien-allPOI.csv 794e80876f0c6d8e8be25b62c9c8941b8823878e9fe8ec96920a130de0205c0f
"""
FILES = {
    city: Remote(f"{city}.csv", PUBLISHER + path, f"sha256:{checksum}")
    for city, path, checksum in map(str.split, _CITIES.strip().splitlines())
}
CREDIT = (
    "Flickr photos from YFCC100M (Thomee et al. 2016) and User Visits (Lim et al. 2015), with "
    "Places365 labels, as published by the UEM paper's authors, who state no licence"
)


def dataset(name: str, *, folder: PathLike | None = None, **options: Any) -> Posts:
    """kyoto, budapest, delhi, edinburgh, glasgow, osaka, perth, toronto or vienna.

    It is taken from `folder` or $UEM_QGRAPH_DATA, or else downloaded from its publisher and cached.
    `options` go to `read_posts`. The report gives the credit and terms.
    """
    require_choice("The data set", name, FILES)
    posts = read_posts(fetch(FILES[name], folder), **options)
    return replace(posts, report=replace(posts.report, source=name).note(f"credit: {CREDIT}"))
