"""Models and baselines on the same held-out posts, question by question."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from recbase.display import Card, Displayed
from recbase.errors import InputError, require_choice, require_count
from recbase.intervals import paired_comparison
from recbase.metrics import accuracy, gini
from recbase.ranking import Ranking
from recbase.vocabulary import as_list
from uem.data import splits
from uem.data.posts import Posts
from uem.data.read import as_posts
from uem.evaluation.baselines import LADDERS, Baseline, Counts, tuned_settings
from uem.evaluation.questions import QUESTIONS, Question, pose
from uem.fitting import fit
from uem.model.spec import VARIANTS
from uem.posterior.query import Query, answer

METRICS = ["precision", "recall", "ndcg"]
BUSIEST = 0.1  # the share of places that count as the most visited
TUNING_QUERIES = 2000

Answerer = Callable[[Query, int], Ranking]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Displayed):
    per_query: pd.DataFrame  # seed, question, model, its family and groups, user, k, the metrics
    exposure: pd.DataFrame  # seed, question, model, crowding, gini
    log_likelihood: pd.Series  # of each model, in nats a held-out post

    def compare(self, metric: str = "recall", reference: str | None = None) -> pd.DataFrame:
        """By question: each mean, and its difference from `reference` with a paired 95% interval.

        The reference is by default whichever baseline does best on that question.
        """
        require_choice("metric", metric, METRICS)
        if reference is not None:
            require_choice("reference", reference, self.per_query["model"].unique())
        tables = {}
        for question, rows in self.per_query.groupby("question", sort=False):
            by_model = dict(list(rows.groupby("model", sort=False)))
            users = next(iter(by_model.values()))["user"]
            values = pd.DataFrame({m: r[metric].to_numpy() for m, r in by_model.items()}, users)
            baselines = [name for name in values if name in LADDERS] or values.columns[:1]
            tables[question] = paired_comparison(
                values, reference or values[baselines].mean().idxmax()
            )
        return pd.concat(tables, names=["question"])

    def to_frame(self) -> pd.DataFrame:
        """Accuracy; recall's gain on the best baseline, with its interval; and crowding.

        Crowding is the share of listed places that are among the most visited tenth.
        """
        keys = ["question", "model"]
        means = self.per_query.groupby(keys, sort=False)[["k", *METRICS]].mean().astype({"k": int})
        gains = self.compare().drop(columns="mean").rename(columns={"difference": "gain"})
        exposure = self.exposure.groupby(keys)[["crowding", "gini"]].mean()
        return means.join(gains).join(exposure).reindex(gains.index)

    def _card(self) -> Card:
        densities = self.log_likelihood.to_frame("held-out nats a post").rename_axis("model")
        lines = ["gain is recall less the best baseline's, and low and high its 95% interval"]
        return Card("Accuracy on held-out posts", lines, [self.to_frame(), densities])


class Candidate(NamedTuple):
    family: str  # the label, less the number of groups in a sweep
    options: dict[str, Any]


def _candidates(model: Any, groups: Any) -> dict[str, Candidate]:
    def named(name: str | None) -> tuple[str, dict[str, Any]]:
        if name == "paper":
            return "paper", {"preset": "paper"}
        return f"{name.upper()}-UEM" if name in VARIANTS else "UEM", {"model": name}

    models = model if isinstance(model, Mapping) else dict(map(named, as_list(model)))
    if clash := models.keys() & LADDERS.keys():
        raise InputError(f"{clash.pop()!r} is the name of a baseline; give the model another.")
    counts = as_list(groups)
    return {
        f"{label}, {count} groups" if len(counts) > 1 else label: Candidate(
            label, {"groups": count, **options}
        )
        for label, options in models.items()
        for count in counts
    }


def _known(parts: splits.Split) -> Posts:
    return parts.train if parts.history is None else parts.train.joined(parts.history)


def _baselines(
    parts: splits.Split, how: str, seed: int, k: int | None
) -> Callable[[str], dict[str, Answerer]]:
    """Each is tuned for each question, on a split of the training posts that is like the test's."""
    counts = tuning = Counts(parts.train, _known(parts))
    questions = {}
    with suppress(InputError):  # too few posts to split again
        inner = splits.split(parts.train, how, seed)
        tuning = Counts(inner.train, _known(inner))
        questions = pose(inner.test, tuning.known, k, TUNING_QUERIES)
    return lambda question: {
        name: Baseline(counts, **tuned_settings(name, tuning, questions.get(question))).answer
        for name in LADDERS
    }


def _exposure(ranking: Ranking, question: Question, train: Posts) -> dict[str, float]:
    if "place" not in question.query.asked:
        return {"crowding": np.nan, "gini": np.nan}
    places = train.size("place")
    listed = ranking.columns[ranking.columns >= 0] // (question.held_out.shape[1] // places)
    counts = np.bincount(listed, minlength=places)
    busiest = np.argsort(-train.visited.sum(axis=0), kind="stable")[
        : int(np.ceil(BUSIEST * places))
    ]
    return {"crowding": counts[busiest].sum() / max(counts.sum(), 1), "gini": gini(counts)}


def evaluate(
    posts: Any,
    model: Any = None,
    groups: Any = None,
    *,
    split: str = "visit",
    k: int | None = None,
    seed: int | Iterable[int] = 0,
    questions: Iterable[str] = tuple(QUESTIONS),
    baselines: bool = True,
    **options: Any,
) -> Evaluation:
    """Hold out a fifth of the posts (by visit, photo, time or user), fit, and ask each question.

    `model` is b, s, t, st, "paper" or None for the default; a list of those; or a dict of labels
    to `uem.fit`'s arguments. A list of `groups` is a sweep, and of `seed`s, repeats. Other
    `options` go to every fit. Lists have 10 entries, or 5 of places when there are under 100.

    >>> import uem
    >>> result = uem.evaluate(uem.simulate(), "paper", groups=4)
    >>> list(result.compare().loc["activity | user"].index)
    ['paper', 'popular', 'personal']
    """
    posts, candidates = as_posts(posts), _candidates(model, groups)
    if k is not None:
        require_count("k", k, most=1000)
    for name in (questions := as_list(questions)):
        require_choice("A question", name, QUESTIONS)
    per_query, exposure, densities = [], [], []
    for each in as_list(seed):
        parts = splits.split(posts, split, each)
        answerers: dict[str, Answerer] = {}
        described: dict[str, dict[str, Any]] = {}
        for label, (family, own) in candidates.items():
            fitted, test = fit(parts.train, seed=each, **options | own), parts.test
            answerers[label] = partial(answer, fitted.mixture)
            described[label] = {"family": family, "groups": fitted.settings["groups"]}
            if parts.history is not None:
                answerers[label] = partial(answer, fitted.mixture_for(parts.history))
                answerers[f"{label}, no history"] = partial(answer, fitted.mixture.without_users())
                test = replace(test, user=np.full(len(test), -1, np.int32))
            densities.append((label, fitted.log_likelihood(test)))
        simple = _baselines(parts, split, each, k) if baselines else lambda _: {}
        for name, question in pose(parts.test, _known(parts), k).items():
            if name not in questions:
                continue
            users = posts.ids["user"].ids[question.query.given["user"]]
            for label, answerer in (answerers | simple(name)).items():
                ranking = answerer(question.query, question.k)
                values = accuracy(
                    ranking.columns, question.held_out, [question.k], METRICS
                ).values()
                keys = {"seed": each, "question": name, "model": label}
                columns = {
                    **described.get(label, {"family": label, "groups": np.nan}),
                    "user": users,
                    "k": question.k,
                    **dict(zip(METRICS, values, strict=True)),
                }
                per_query.append(pd.DataFrame(keys | columns))
                exposure.append(keys | _exposure(ranking, question, parts.train))
    if not per_query:
        raise InputError("There is nothing to measure: give a model, a seed and more posts.")
    density = (
        pd.DataFrame(densities, columns=["model", "nats"])
        .groupby("model", sort=False)["nats"]
        .mean()
    )
    return Evaluation(
        pd.concat(per_query, ignore_index=True), pd.DataFrame(exposure), density.rename_axis(None)
    )
