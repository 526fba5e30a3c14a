"""The definition of the models: the paper's Algorithms 1 and 2 as NumPyro programs.

The numbers in the margin are the algorithms' lines. To change a model, copy its program and pass
the copy to `uem.fit(posts, program=...)`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from numpyro import plate, sample
from numpyro.distributions import Categorical, Dirichlet

from uem.model.distributions import OneOf, Row
from uem.model.spec import SOURCE_TABLES, Spec


class Batch(NamedTuple):
    """What a program sees of the posts. Fields left as None are generated."""

    has_time: Any  # [posts]
    has_word: Any  # [longest post, posts]
    user: Any = None  # [posts]
    place: Any = None  # [posts]
    time: Any = None  # [posts]
    word: Any = None  # [longest post, posts]


Program = Callable[[Spec, Batch], None]


def b_uem(spec: Spec, posts: Batch) -> None:
    """Algorithm 1: a post's group gives its user, place, time and words."""
    theta, pi, phi, sigma, tau = group_tables(spec)  # 1-7
    with plate("posts", len(posts.has_time), dim=-1):  # 8
        g, _ = who_where_when(spec, posts, theta, pi, phi, tau)  # 9-12
        with plate("tokens", len(posts.has_word), dim=-2):  # 13
            sample("word", Row(sigma, g).mask(posts.has_word), obs=posts.word)  # 14


def st_uem(spec: Spec, posts: Batch) -> None:
    """Algorithm 2: a switch takes the words from the post's place, its time or its group.

    S-UEM and T-UEM are this program with only one of the first two in `spec.sources`.
    """
    theta, pi, phi, sigma, tau = group_tables(spec)  # 1-7
    tables = {}
    for field in spec.sources:  # mu for each place, 8-10; rho for each time slot, 11-13
        with plate(f"{field}s", spec.size(field)):
            tables[field] = dirichlet(SOURCE_TABLES[field], spec)
    with plate("places", spec.places):
        eta = dirichlet("eta", spec)  # the paper leaves eta without a prior

    with plate("posts", len(posts.has_time), dim=-1):  # 14
        g, fields = who_where_when(spec, posts, theta, pi, phi, tau)  # 15-18
        weights = available(eta[fields["place"]], spec, posts)
        switch = sample("switch", Categorical(weights), infer={"enumerate": "parallel"})  # 19
        sources = [*(Row(tables[field], fields[field]) for field in spec.sources), Row(sigma, g)]
        with plate("tokens", len(posts.has_word), dim=-2):  # 20
            sample("word", OneOf(sources, switch).mask(posts.has_word), obs=posts.word)  # 21


def dirichlet(table: str, spec: Spec) -> Any:
    return sample(table, Dirichlet(jnp.asarray(spec.concentration(table))))


def group_tables(spec: Spec) -> tuple[Any, ...]:
    theta = dirichlet("theta", spec)  # 1
    with plate("groups", spec.groups):  # 2
        pi = dirichlet("pi", spec)  # 3
        phi = dirichlet("phi", spec)  # 4
        sigma = dirichlet("sigma", spec)  # 5
    # Beyond the paper, tau may have a row for each user: most visitors come in one month.
    with plate(f"{spec.calendar}s", spec.groups if spec.calendar == "group" else spec.users):
        tau = dirichlet("tau", spec)  # 6
    return theta, pi, phi, sigma, tau


def who_where_when(
    spec: Spec, posts: Batch, theta: Any, pi: Any, phi: Any, tau: Any
) -> tuple[Any, dict]:
    g = sample("group", Categorical(theta), infer={"enumerate": "parallel"})  # 9, 15
    user = sample("user", Row(pi, g), obs=posts.user)  # 10, 16
    place = sample("place", Row(phi, g), obs=posts.place)  # 11, 17
    owner = g if spec.calendar == "group" else user
    time = sample("time", Row(tau, owner).mask(posts.has_time), obs=posts.time)  # 12, 18
    return g, {"user": user, "place": place, "time": time}


def available(weights: Any, spec: Spec, posts: Batch) -> Any:
    """A post with no time cannot take words from it; the other sources share out its weight."""
    is_time = jnp.array([source == "time" for source in (*spec.sources, "group")])
    rest = jnp.where(is_time, 0, weights)
    return jnp.where(posts.has_time[:, None], weights, rest / rest.sum(axis=-1, keepdims=True))


def program_for(spec: Spec) -> Program:
    return st_uem if spec.sources else b_uem
