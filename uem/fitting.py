"""`uem.fit`: from posts and options to a posterior."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from recbase.compiled import make_room_to_compile
from recbase.devices import Devices
from recbase.errors import InputError, listing, require_choice
from uem.data.read import as_posts
from uem.fitted import Fit
from uem.inference import cavi, cvb, gibbs
from uem.inference.problem import Effort, Problem
from uem.inference.result import Result
from uem.model.tables import table_names
from uem.posterior.alignment import align
from uem.posterior.landmarks import with_cluster_names
from uem.selection import choose_settings

if TYPE_CHECKING:
    from uem.model.programs import Program

PAPER: dict[str, Any] = {"model": "st", "groups": 10, "concentration": 1.0, "burst": 0.0}
PAPER |= {"calendar": "group", "centred": False}
EFFORTS = {
    "cvb": Effort(runs=10, steps=400, warmup=0, tolerance=5e-4),
    "cavi": Effort(runs=10, steps=1000, warmup=cavi.ANNEALING_SWEEPS, tolerance=5e-4),
    "svi": Effort(runs=2, steps=10_000, warmup=100, tolerance=5e-5),
    "gibbs": Effort(runs=4, steps=2000, warmup=500),
    "nuts": Effort(runs=4, steps=500, warmup=300),
}
SWEEPING = {"cvb": cvb.infer, "cavi": cavi.infer, "gibbs": gibbs.infer}
PROGRAM_EFFORT = Effort(runs=1, steps=2000, warmup=0, tolerance=1e-4)


def fit(
    posts: Any,
    model: str | None = None,
    groups: int | None = None,
    method: str | None = None,
    preset: str | None = None,
    seed: int = 0,
    *,
    concentration: float | Mapping[str, float] | None = None,
    burst: float | None = None,
    calendar: str | None = None,
    centred: bool | None = None,
    program: "Program | None" = None,
    valid: Any = None,
    restarts: int | None = None,
    steps: int | None = None,
    tolerance: float | None = None,
    batch_size: int | None = None,
    chains: int | None = None,
    draws: int | None = None,
    warmup: int | None = None,
    devices: Any = None,
    progress: bool = True,
) -> Fit:
    """Fit a User Experience Model to posts, or to anything that `read_posts` takes.

    `model` is b, s, t or st. `method` is cvb, cavi, svi, gibbs or nuts; by default cvb, or cavi if
    a model or preset is named. Of model, groups, concentration, burst and calendar, those left out
    are chosen on held-out visits: on `valid`, which never trains, or on a fifth of the posts, all
    of which train in the end; but a named model keeps the paper's calendar. `preset="paper"` takes
    the paper's instead. `program` is a changed copy of `uem.b_uem` or `uem.st_uem`. `devices`, such
    as `jax.devices()`, share the posts. docs/uem.md explains the rest.

    >>> import uem
    >>> uem.fit(uem.simulate(), model="b", groups=4, preset="paper").groups().shape
    (4, 4)
    """
    method = method or ("cavi" if preset or model else "cvb")
    require_choice("method", method, EFFORTS)
    require_choice("preset", preset, ("paper", None))
    is_mcmc = method in ("gibbs", "nuts")
    if program is not None and method not in ("svi", "nuts"):
        raise InputError("A changed program needs method='svi' or method='nuts'.")
    if devices is not None and method not in SWEEPING:
        raise InputError(f"Only {listing(SWEEPING)} can share the posts among devices.")
    shared = Devices.of(devices)
    variational = {"restarts": restarts, "steps": steps, "tolerance": tolerance}
    foreign = variational if is_mcmc else {"chains": chains, "draws": draws}
    foreign |= {"warmup": warmup} if method == "cvb" else {}
    foreign |= {"batch_size": batch_size} if method != "svi" else {}
    if stray := [name for name, value in foreign.items() if value is not None]:
        raise InputError(f"{' and '.join(stray)} cannot be used with method={method!r}.")
    if preset and restarts is None:
        restarts = 1
    runs, steps = (chains, draws) if is_mcmc else (restarts, steps)
    changes = _stated(
        runs=runs, steps=steps, warmup=warmup, tolerance=tolerance, batch_size=batch_size
    )
    usual = PROGRAM_EFFORT if program and method == "svi" else EFFORTS[method]
    effort = replace(usual, **changes, seed=seed, progress=progress)

    make_room_to_compile()
    posts, trials = as_posts(posts), pd.DataFrame()
    if valid is not None:
        valid = as_posts(valid, like=posts).numbered_like(posts)
        valid = valid.select((valid.user >= 0) & (valid.place >= 0), "unknown user or place")
        posts = posts.without(valid)
    given = _stated(model=model, groups=groups, concentration=concentration, burst=burst)
    given |= _stated(calendar=calendar, centred=centred)
    # Whatever is refused is refused now, before any search.
    stated = Problem.of(posts, **PAPER | given)
    if method == "gibbs":
        gibbs.require_unweighted(stated)
    if method == "nuts":
        from uem.inference.nuts import require_feasible

        require_feasible(stated, effort)
    if preset or program or method == "nuts":
        settings = PAPER | given
    else:
        # A model that is named is the paper's algorithm, and weights would rule out Gibbs.
        fixed = _stated(calendar=model and "group", burst=0.0 if is_mcmc else None) | given
        settings, trials = choose_settings(posts, valid, fixed, method, effort, shared)
    problem = Problem.of(
        posts, **settings, dense=method == "nuts" or program is not None, devices=shared
    )
    result = align(_infer(problem, effort, method, program))
    spec = problem.spec
    used = {name: getattr(spec.prior, name) for name in table_names(spec)}
    settings |= {"concentration": used, "method": method, "seed": seed}
    return Fit(with_cluster_names(problem.posts), result, settings, trials)


def _stated(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _infer(problem: Problem, effort: Effort, method: str, program: "Program | None") -> Result:
    if method in SWEEPING:
        return SWEEPING[method](problem, effort)
    from uem.inference import autoguide, nuts, sites, svi  # NumPyro takes a second to load

    if program is None:
        return svi.infer(problem, effort) if method == "svi" else nuts.infer(problem, effort, None)
    result = (autoguide.infer if method == "svi" else nuts.infer)(problem, effort, program)
    sites.warn_if_likelihood_differs(problem, program, result)
    return result
