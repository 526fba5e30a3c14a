"""A fit as ArviZ takes it."""

import warnings
from collections.abc import Collection
from types import ModuleType
from typing import Any

import numpy as np
import xarray as xr

from recbase.errors import InputError, require_choice, require_count
from uem.data.posts import Posts
from uem.inference.result import Result
from uem.model.spec import GROUP_TABLES, SOURCE_TABLES
from uem.model.tables import table_names, to_tables
from uem.posterior.predictive import as_weighted, replicates
from uem.posterior.scoring import log_densities

AXES = {
    "theta": ("group",),
    "eta": ("place", "source"),
    **{name: ("group", field) for field, name in GROUP_TABLES.items()},
    **{name: (field, "activity") for field, name in SOURCE_TABLES.items()},
}
DEFAULT_NUMBERS = 2**24  # a table with more, over all its draws, comes only on request
MAX_NUMBERS = 2**29
VARIATIONAL_DRAWS = 200
PREDICTIVE_DRAWS = 25


def import_arviz() -> ModuleType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # 0.23 announces 1.0 on import
        import arviz
    return arviz


def _require_room(numbers: int, what: str) -> None:
    if numbers > MAX_NUMBERS:
        raise InputError(f"{what} would take {4 * numbers / 2**30:.1f} GB. Pass a smaller draws=.")


def _posterior(
    result: Result, log_draws: np.ndarray, tables: Collection[str] | None
) -> dict[str, Any]:
    spec, count = result.layout.spec, log_draws[..., 0].size
    axes = AXES | {"tau": (spec.calendar, "time")}
    sizes = {"group": spec.groups, "source": len(spec.sources) + 1}
    numbers = {
        name: count * int(np.prod([sizes.get(axis) or spec.size(axis) for axis in axes[name]]))
        for name in table_names(spec)
    }
    if tables is None:
        usual = (n for n in numbers if "user" not in axes[n] and n not in SOURCE_TABLES.values())
        tables = [name for name in usual if numbers[name] <= DEFAULT_NUMBERS]
    for name in tables:
        require_choice("A table", name, numbers)
    _require_room(sum(numbers[name] for name in tables), f"Draws of {', '.join(tables)}")
    values = to_tables(result.layout, np.exp(log_draws), tables)
    return {
        name: (("chain", "draw", *axes[name]), np.array(value)) for name, value in values.items()
    }


def _pointwise(result: Result, log_draws: np.ndarray, posts: Posts, unit: str) -> xr.Dataset:
    """Weighted as in the fit, since that is what leaving a unit out would remove."""
    owner = posts.visit if unit == "visit" else np.arange(len(posts))
    _require_room(log_draws[..., 0].size * (int(owner.max()) + 1), f"The log-likelihood by {unit}")
    densities = log_densities(result.layout, log_draws, posts)
    values = np.array([np.bincount(owner, v * posts.weight).astype(np.float32) for v in densities])
    first = np.unique(owner, return_index=True)[1]
    coords = {
        f"{unit}_{f}": (unit, np.asarray(posts.ids[f].ids[posts.rows(f)[first]]))
        for f in ("user", "place")
    }
    data = ("chain", "draw", unit), values.reshape(*log_draws.shape[:2], -1)
    return xr.Dataset({"posts": data}, coords | {unit: np.arange(len(first))})


def _counts(posts: Posts) -> dict[str, np.ndarray]:
    """How often each place, slot and word occurs."""
    fields = [field for field in ("place", "time", "activity") if len(posts.ids[field])]
    rows = {field: posts.rows(field)[posts.rows(field) >= 0] for field in fields}
    return {field: np.bincount(rows[field], minlength=posts.size(field)) for field in fields}


def to_arviz(
    result: Result,
    posts: Posts,
    tables: Collection[str] | None,
    log_likelihood: str | None,
    predictive: bool,
    draws: int | None,
) -> Any:
    """See `Fit.to_arviz`."""
    require_choice("log_likelihood", log_likelihood, ("visit", "post", None))
    if draws is not None:
        require_count("draws", draws)
    runs = list(range(len(result.trace))) if result.is_mcmc else [result.best]
    kept = VARIATIONAL_DRAWS if result.log_draws is None else result.log_draws.shape[1]
    log_draws = result.draws(draws or kept, runs)
    thinned = np.s_[runs, :: -(-kept // (draws or kept))]
    sample = {"chain": np.arange(len(runs)), "draw": np.arange(log_draws.shape[1])}
    spec = result.layout.spec
    labels = {
        field: np.asarray(ids.ids) if len(ids) else ["none"] for field, ids in posts.ids.items()
    }
    labels |= {"group": np.arange(spec.groups), "source": [*spec.sources, "group"], **sample}

    def dataset(variables: dict[str, Any], **coords: Any) -> xr.Dataset:
        data = xr.Dataset(variables)
        return data.assign_coords(
            {axis: v for axis, v in (labels | coords).items() if axis in data.dims}
        )

    def by_draw(values: dict[str, np.ndarray]) -> dict[str, Any]:
        return {
            name: (("chain", "draw", *(f"{name}_dim_{i}" for i in range(v.ndim - 2))), v[thinned])
            for name, v in values.items()
        }

    observed = _counts(described := as_weighted(posts))
    groups = {
        "posterior": dataset(_posterior(result, log_draws, tables) | by_draw(result.extra)),
        "observed_data": dataset({f"{f}_counts": (f, counts) for f, counts in observed.items()}),
    }
    if result.is_mcmc:
        statistics = result.statistics | {"log_likelihood_a_post": result.trace}
        groups["sample_stats"] = dataset(by_draw(statistics))
    if log_likelihood:
        groups["log_likelihood"] = _pointwise(
            result, log_draws, posts, log_likelihood
        ).assign_coords(sample)
    if predictive:
        step = -(-log_draws.shape[1] * len(runs) // (4 * PREDICTIVE_DRAWS))
        some = log_draws[:, ::step]
        counted = [_counts(each) for each in replicates(result.layout, some, described)]
        stacked = {f: np.reshape([c[f] for c in counted], (*some.shape[:2], -1)) for f in observed}
        variables = {f"{f}_counts": (("chain", "draw", f), v) for f, v in stacked.items()}
        groups["posterior_predictive"] = dataset(variables, draw=sample["draw"][::step])
    origin = "MCMC" if result.is_mcmc else "independent, from a guide: R-hat and ESS say nothing"
    groups["posterior"].attrs |= {"inference_library": "uem-qgraph", "draws": origin}
    tree, arviz = xr.DataTree.from_dict(groups), import_arviz()
    return arviz.from_datatree(tree) if arviz.__version__.startswith("0.") else tree
