"""The most probable values of any fields, given any others: the paper's equations 8 to 22."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from recbase.errors import InputError
from recbase.padding import BLOCK_NUMBERS, blocks
from recbase.ranking import Ranking, top_k
from uem.posterior.mixture import Given, Mixture

MAX_CELLS = 2**28


class Query(NamedTuple):
    """A batch of questions, in row numbers. `asked` is in the order of FIELDS."""

    asked: tuple[str, ...]
    given: Given
    size: int
    hidden: csr_array | None = None  # [size, places] to leave out
    allowed: np.ndarray | None = None  # [places], a mask of those that may be listed

    def part(self, rows: slice | np.ndarray) -> "Query":
        given = {field: values[rows] for field, values in self.given.items()}
        hidden = None if self.hidden is None else self.hidden[rows]
        return Query(self.asked, given, len(np.arange(self.size)[rows]), hidden, self.allowed)


def answer(mixture: Mixture, query: Query, k: int) -> Ranking:
    """The exact top k of p(asked | given), as positions in the flattened cube of asked fields."""
    context = [field for field in query.asked if field != "activity"]
    cells = prod(map(mixture.size, context))
    if cells > MAX_CELLS:
        raise InputError(
            f"There are {cells:,} combinations of {' and '.join(context)}; the limit is "
            f"{MAX_CELLS:,}. Give one of them."
        )
    k = min(k, prod(map(mixture.size, query.asked)))
    rank = _rank_with_activity if "activity" in query.asked else _rank_cells
    width = max(cells, mixture.numbers_a_query(query.given, context))
    parts = [rank(mixture, query.part(rows), context, k) for rows in blocks(query.size, width)]
    if not parts:
        return Ranking(np.empty((0, k), int), np.empty((0, k)))
    return Ranking(*map(np.concatenate, zip(*parts, strict=True)))


def _conditional(
    joint: np.ndarray, evidence: np.ndarray, query: Query, context: Sequence[str]
) -> np.ndarray:
    """[q, cells], with minus infinity at places that may not be listed."""
    values = joint.reshape(query.size, -1) / evidence[:, None]
    if "place" in context:
        by_place = np.moveaxis(values.reshape(joint.shape), 1 + context.index("place"), 1)
        if query.hidden is not None:
            by_place[query.hidden.tocoo().coords] = -np.inf
        if query.allowed is not None:
            by_place[:, ~query.allowed] = -np.inf
    return values


def _rank(values: np.ndarray, k: int) -> Ranking:
    return top_k(values.__getitem__, values.shape, k)


def _rank_cells(mixture: Mixture, query: Query, context: list[str], k: int) -> Ranking:
    joint = mixture.joint(query.given, query.size, context)
    evidence = joint.reshape(query.size, -1).sum(axis=1)
    return _rank(_conditional(joint, evidence, query, context), k)


def _rank_with_activity(mixture: Mixture, query: Query, context: list[str], k: int) -> Ranking:
    """A cell is one value of each asked field but the activity, such as a place in a month.

    The k cells with the highest ceilings give k answers. Only a cell whose ceiling reaches the
    worst of those can hold a better one, so the words of all the other cells are never looked at.
    """
    words, sizes = mixture.size("activity"), [mixture.size(field) for field in context]
    evidence = mixture.joint(query.given, query.size)

    def best_in(row: np.ndarray, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        given = {field: values[row] for field, values in query.given.items()}
        given |= dict(zip(context, np.unravel_index(cell, sizes) if sizes else (), strict=True))

        def score(block: slice) -> np.ndarray:
            part = {field: values[block] for field, values in given.items()}
            return mixture.activities(part, len(row[block])) / evidence[row[block], None]

        budget = BLOCK_NUMBERS * words // max(words, mixture.numbers_a_query(given, []))
        at, _, word, value = top_k(score, (len(row), words), k, budget=budget).entries()
        return row[at], cell[at] * words + word, value

    if not context:
        return _merge([best_in(np.arange(query.size), np.zeros(query.size, int))], query.size, k)
    ceiling = mixture.ceiling(query.given, query.size, context)
    ceiling = _conditional(ceiling, evidence, query, context)
    row, _, cell, _ = _rank(ceiling, k).entries()
    first = best_in(row, cell)
    ceiling[row, cell] = -np.inf
    bar = _merge([first], query.size, k).scores[:, -1:] * (1 - 1e-5)  # float32 rounded it
    rest = best_in(*np.nonzero((ceiling >= bar) & (ceiling > -np.inf)))
    better = rest[2] >= bar[rest[0], 0]
    return _merge([first, tuple(part[better] for part in rest)], query.size, k)


def _merge(found: list[tuple[np.ndarray, ...]], queries: int, k: int) -> Ranking:
    row, column, value = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((column, -value, row))
    row, column, value = row[order], column[order], value[order]
    position = np.arange(len(row)) - np.searchsorted(row, row)
    ranking = Ranking(np.full((queries, k), -1), np.full((queries, k), -np.inf, np.float32))
    kept = position < k
    ranking.columns[row[kept], position[kept]] = column[kept]
    ranking.scores[row[kept], position[kept]] = value[kept]
    return ranking


def probability_by_draw(mixture: Mixture, given: Given, answers: Given) -> np.ndarray:
    """p(answers | given) [q, k] under each draw alone."""
    size, both = len(next(iter(answers.values()))), {**given, **answers}
    values = np.empty((size, len(mixture.theta)))
    for rows in blocks(size, mixture.numbers_a_query(both, [])):
        joint, evidence = (
            mixture.joint({f: v[rows] for f, v in fields.items()}, len(values[rows]), by_draw=True)
            for fields in (both, given)
        )
        values[rows] = joint / evidence
    return values
