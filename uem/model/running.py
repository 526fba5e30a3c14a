"""Running a program: on posts, on a minibatch of them, or forwards to make new ones."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import handlers
from numpyro.contrib import funsor
from numpyro.primitives import Messenger

from uem.data.posts import Posts
from uem.model.programs import Batch, Program
from uem.model.spec import Spec


class Ragged(NamedTuple):
    """Posts in a form from which jitted code can cut padded batches."""

    user: Any
    place: Any
    time: Any
    starts: Any
    lengths: Any
    activity: Any

    @classmethod
    def of(cls, posts: Posts) -> "Ragged":
        starts, activity = posts.starts.astype(np.int32), np.append(posts.activity, np.int32(0))
        return cls(
            *jax.device_put((posts.user, posts.place, posts.time, starts, posts.lengths, activity))
        )

    def batch(self, rows: Any, longest: int) -> Batch:
        position = jnp.arange(longest)[:, None]
        has_word, time = position < self.lengths[rows], self.time[rows]
        word = self.activity[jnp.where(has_word, self.starts[rows] + position, -1)]
        return Batch(
            time >= 0, has_word, self.user[rows], self.place[rows], jnp.maximum(time, 0), word
        )


def longest_post(posts: Posts) -> int:
    return max(int(posts.lengths.max()), 1)


def whole_batch(posts: Posts) -> Batch:
    return Ragged.of(posts).batch(np.arange(len(posts)), longest_post(posts))


class PerPost(Messenger):
    """Scales the sites inside the plate "posts", for a minibatch, and leaves the priors alone."""

    def __init__(self, scale: float) -> None:
        self.scale = scale
        super().__init__()

    def process_message(self, msg: dict) -> None:
        if msg["type"] == "sample" and is_per_post(msg):
            msg["scale"] = self.scale * (1 if msg["scale"] is None else msg["scale"])


def is_per_post(site: dict) -> bool:
    return any(frame.name == "posts" for frame in site.get("cond_indep_stack", ()))


def given_tables(program: Program, tables: Mapping[str, Any]) -> Program:
    """`program` with its tables fixed, and their priors out of the density."""
    return handlers.block(handlers.substitute(program, dict(tables)), hide=list(tables))


def enumerable(program: Program, spec: Spec) -> Program:
    """TraceEnum_ELBO fails on a site with one value, so a lone group is fixed instead."""
    return program if spec.groups > 1 else given_tables(program, {"group": jnp.zeros((), int)})


def enumerated_density(
    program: Program, spec: Spec, batch: Batch, tables: Mapping[str, Any]
) -> jax.Array:
    """log p(posts | tables), as NumPyro works it out by enumerating the discrete sites."""
    enumerated = funsor.enum(given_tables(program, tables), first_available_dim=-3)
    return funsor.log_density(enumerated, (spec, batch), {}, {})[0]


@partial(jax.jit, static_argnames=("program", "spec"))
def run_forward(
    program: Program, spec: Spec, shape: Batch, tables: Mapping[str, Any], key: jax.Array
) -> dict[str, jax.Array]:
    """The value of every site. Whatever `tables` does not fix is drawn."""
    seeded = handlers.seed(handlers.substitute(program, dict(tables)), key)
    trace = handlers.trace(seeded).get_trace(spec, shape)
    return {name: site["value"] for name, site in trace.items() if site["type"] != "plate"}


def generated_rows(sites: Mapping[str, Any], shape: Batch) -> dict[str, Any]:
    """What `run_forward` drew, as the arrays of a Posts."""
    user, place, time, word = (np.asarray(sites[name], np.int32) for name in Batch._fields[2:])
    time = np.where(shape.has_time, time, np.int32(-1))
    return {"user": user, "place": place, "time": time, "activity": word.T[shape.has_word.T]}


def shape_of(lengths: np.ndarray, has_time: np.ndarray) -> Batch:
    """Posts still to be generated, of which only the lengths and what is missing are known."""
    return Batch(has_time, np.arange(max(lengths.max(), 1))[:, None] < lengths)
