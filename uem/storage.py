"""A fit to and from its file. docs/model-file.md describes the contents."""

from typing import Any

import numpy as np
import pandas as pd

from recbase.archive import (
    Arrays,
    expect,
    expect_ids,
    expect_rows,
    expect_shapes,
    read_archive,
    write_archive,
)
from recbase.compiled import make_room_to_compile
from recbase.files import PathLike
from recbase.tables.report import Report
from uem.data.posts import FIELDS, Conventions, Posts
from uem.fitted import Fit
from uem.inference.result import Result
from uem.model.layout import Layout
from uem.model.spec import SOURCE_TABLES, Prior, Spec

KIND = "uem fit"
POST_ARRAYS = (*FIELDS, "lengths", "weight")
RESULT_ARRAYS = ("trace", "counts", "log_draws", "converged")


def save(fit: Fit, path: PathLike) -> None:
    posts, result, spec = fit.posts, fit.result, fit.result.layout.spec
    arrays = {f"posts/{name}": getattr(posts, name) for name in POST_ARRAYS}
    if posts.taken is not None:
        arrays["posts/taken"] = posts.taken.astype("M8[s]").astype(np.int64)
    arrays |= {
        name: value for name in RESULT_ARRAYS if (value := getattr(result, name)) is not None
    }
    named = {
        "pairs": result.layout.pairs,
        "centres": spec.centres or {},
        "statistics": result.statistics,
        "extra": result.extra,
    }
    arrays |= {f"{folder}/{name}": a for folder, part in named.items() for name, a in part.items()}
    details = posts.place_details
    content = {
        "groups": spec.groups,
        "sources": spec.sources,
        "calendar": spec.calendar,
        "prior": spec.prior._asdict(),
        "settings": fit.settings,
        "trials": fit.trials.to_dict("list"),
        "ids": {field: vocabulary.ids.tolist() for field, vocabulary in posts.ids.items()},
        "places": None
        if details is None
        else {c: v.to_numpy(object, na_value=None) for c, v in details.items()},
        "conventions": posts.conventions._asdict(),
    }
    write_archive(path, KIND, content, arrays)


def load(path: PathLike) -> Fit:
    """Open a file that `Fit.save` wrote. Nothing in it is ever run."""
    make_room_to_compile()
    return read_archive(path, KIND, _build)


def _folder(arrays: Arrays, folder: str) -> Arrays:
    inside = {name: array for name, array in arrays.items() if name.startswith(f"{folder}/")}
    return {name.partition("/")[2]: array for name, array in inside.items()}


def _posts(content: Any, arrays: Arrays) -> Posts:
    ids, count = {f: expect_ids(f, content["ids"][f]) for f in FIELDS}, len(arrays["user"])
    lengths = expect_rows(arrays["lengths"], count, len(arrays["activity"]) + 1)
    for field in FIELDS:
        length = int(lengths.sum(dtype=np.int64)) if field == "activity" else count
        expect_rows(arrays[field], length, len(ids[field]), least=-(field == "time"))
    expect_shapes(
        arrays, {"weight": "posts"} | ({"taken": "posts"} if "taken" in arrays else {}), posts=count
    )
    details = None
    if content["places"] is not None:
        details = pd.DataFrame(content["places"], range(len(ids["place"])))
        details = details.astype({name: "str" if name == "name" else float for name in details})
    return Posts(
        ids,
        **{name: arrays[name] for name in POST_ARRAYS},
        report=Report("saved fit", count),
        taken=arrays["taken"].astype("M8[s]") if "taken" in arrays else None,
        place_details=details,
        conventions=Conventions(**content["conventions"]),
    )


def _layout(content: Any, arrays: Arrays, posts: Posts) -> Layout:
    groups, sources = int(content["groups"]), tuple(content["sources"])
    expect(
        set(sources) <= SOURCE_TABLES.keys() and len(set(sources)) == len(sources),
        "unknown sources",
    )
    expect(content["calendar"] in ("group", "user"), "an unknown calendar")
    centres = _folder(arrays, "centres")
    expect_shapes(
        centres, {field: field for field in centres}, **{f: posts.size(f) for f in FIELDS}
    )
    expect(all((centre > 0).all() for centre in centres.values()), "a prior that is not positive")
    spec = Spec(
        groups,
        *posts.shape,
        sources,
        Prior.of(content["prior"]),
        content["calendar"],
        centres,
    )
    owners = groups if spec.calendar == "group" else spec.users
    least = groups * (spec.users + spec.places + spec.words) + owners * spec.slots
    cells = arrays["counts" if "counts" in arrays else "log_draws"]
    expect(0 < groups <= least <= cells.shape[-1] <= cells.size, "too few cells")
    pairs = _folder(arrays, "pairs")
    for field in sources:
        keys = expect_rows(pairs[field], len(pairs[field]), spec.size(field) * (spec.words + 1))
        row, word = np.divmod(keys, spec.words + 1)
        has_rest = np.bincount(row, word == spec.words, spec.size(field)) > 0
        is_full = np.bincount(row, word < spec.words, spec.size(field)) == spec.words
        expect((np.diff(keys) > 0).all() and (has_rest != is_full).all(), "pairs out of order")
    return Layout(spec, pairs)


def _build(content: Any, arrays: Arrays) -> Fit:
    posts = _posts(content, _folder(arrays, "posts"))
    layout = _layout(content, arrays, posts)
    axes = {"counts": "runs cells", "log_draws": "runs draws cells", "converged": "runs"}
    present = {name: names for name, names in axes.items() if name in arrays}
    expect_shapes(arrays, present, runs=len(arrays["trace"]), cells=layout.size)
    expect(arrays["trace"].ndim == 2 and np.isfinite(arrays["trace"][:, 0]).all(), "a bad trace")
    expect(
        "counts" not in arrays or ((arrays["counts"] >= 0).all() and "converged" in arrays),
        "bad counts",
    )
    parts: dict[str, Any] = {name: arrays.get(name) for name in RESULT_ARRAYS}
    parts |= {name: _folder(arrays, name) for name in ("statistics", "extra")}
    fit = Fit(
        posts, Result(layout, **parts), dict(content["settings"]), pd.DataFrame(content["trials"])
    )
    repr(fit)  # which reads every setting that queries need
    return fit
