"""Posts under a posterior: their log-likelihood, their groups, and new visitors' tastes."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import jax
import numpy as np
from scipy.special import softmax

from recbase.indicator import indicator
from uem.data.posts import Posts
from uem.model.blocks import Blocks
from uem.model.layout import Layout
from uem.model.likelihood import group_terms, log_likelihood, over_blocks
from uem.posterior.mixture import Mixture

FOLD_IN_ROUNDS = 20


def _under_each(
    function: Callable[..., jax.Array], layout: Layout, log_draws: np.ndarray, posts: Posts
) -> Iterator[np.ndarray]:
    blocks = Blocks.of(posts, layout)
    for log_cells in log_draws.reshape(-1, layout.size):
        values = over_blocks(function, log_cells, blocks, layout.shapes)
        yield blocks.in_post_order(values)


def log_densities(layout: Layout, log_draws: np.ndarray, posts: Posts) -> Iterator[np.ndarray]:
    """log p(post) [posts], unweighted, under one draw after another."""
    spec, stranger = layout.spec, (posts.user < 0) & (posts.time >= 0)
    # A stranger's own calendar is still its prior.
    slots = (
        np.log(spec.centre("time") / spec.slots)[posts.time] * stranger * (spec.calendar == "user")
    )
    return (values + slots for values in _under_each(log_likelihood, layout, log_draws, posts))


def log_predictive(layout: Layout, log_draws: np.ndarray, posts: Posts) -> np.ndarray:
    """The log of each post's mean density over the draws."""
    total = np.full(len(posts), -np.inf)
    for values in log_densities(layout, log_draws, posts):
        total = np.logaddexp(total, values)
    return total - np.log(len(log_draws))


def group_shares(layout: Layout, log_cells: np.ndarray, posts: Posts) -> np.ndarray:
    """p(group | post) [posts, groups]."""
    return softmax(next(_under_each(group_terms, layout, log_cells, posts)), axis=1)


def _visitor_tables(
    layout: Layout, log_draws: np.ndarray, history: Posts, trained_weight: float
) -> np.ndarray:
    """pi [draws, groups, visitors] for the users of `history`, with every other table fixed.

    A visitor's entry in group g is (gamma + n_g) / (its row's total + gamma + n_g), where n_g sums
    their posts' responsibilities.
    """
    gamma, visitors, count = layout.spec.prior.pi, history.size("user"), len(history)
    owners = indicator(history.user, np.arange(count), (visitors, count))
    anonymous = replace(history, user=np.full(count, -1, np.int32))
    thetas, tables = np.exp(layout.shapes.split(log_draws)["theta"]), []
    for theta, terms in zip(
        thetas, _under_each(group_terms, layout, log_draws, anonymous), strict=True
    ):
        row_totals = layout.spec.users * gamma + theta * trained_weight
        pi = np.ones((visitors, len(theta)))
        for _ in range(FOLD_IN_ROUNDS):
            shares = softmax(terms + np.log(pi)[history.user], axis=1)
            own = gamma + owners @ (shares * history.weight[:, None])
            pi = own / (row_totals + own)
        tables.append(pi.T)
    return np.stack(tables)


def _visitor_calendars(layout: Layout, history: Posts) -> np.ndarray:
    """Each visitor's posterior mean of tau [visitors, slots], where users have their own."""
    counts = np.tile(layout.spec.concentration("tau"), (history.size("user"), 1))
    np.add.at(counts, (history.user, history.time), history.weight * (history.time >= 0))
    return counts / counts.sum(axis=1, keepdims=True)


def for_visitors(
    mixture: Mixture, layout: Layout, log_draws: np.ndarray, history: Posts, trained_weight: float
) -> Mixture:
    """The `mixture` of `log_draws`, with the users of `history` in place of its own."""
    pi = _visitor_tables(layout, log_draws, history, trained_weight)
    if mixture.calendars is None:
        return mixture.with_users(pi, None)
    calendars = _visitor_calendars(layout, history)
    return mixture.with_users(pi, np.broadcast_to(calendars, (len(pi), *calendars.shape)))
