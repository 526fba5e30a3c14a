"""A fitted model, as its user meets it: ids go in, tables come out."""

import json
import warnings
from collections.abc import Collection, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from recbase.display import Card, Displayed
from recbase.errors import InputError, require_count
from recbase.files import PathLike, check_output, write_text
from recbase.vocabulary import as_list
from uem.data.posts import FIELDS, Posts
from uem.data.read import as_posts
from uem.inference.result import MEASURES, Result
from uem.posterior import recommending, scoring, summaries
from uem.posterior.mixture import Mixture

if TYPE_CHECKING:
    from uem.posterior.diagnosis import Diagnosis

AVERAGED_DRAWS = 200  # of an MCMC fit's, averaged in queries and scores
QUERY_NUMBERS = 2**25


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Displayed):
    """Get one from `uem.fit` or `uem.load`. Groups count from 0, largest first, in every result."""

    posts: Posts  # what it was fitted to, with the weights that were used
    result: Result
    settings: dict[str, Any]  # given or chosen
    trials: pd.DataFrame  # the settings that were tried, and their validation scores

    def _card(self) -> Card:
        spec, result, settings = self.result.layout.spec, self.result, self.settings
        runs = f"{len(result.trace)} {'chains' if result.is_mcmc else 'starts'}"
        score = MEASURES[settings["method"]]
        prior = ", ".join(f"{name} {value:g}" for name, value in settings["concentration"].items())
        lines = [
            f"{spec.name} with {spec.groups} groups, by {settings['method']}: {runs}, "
            f"best {score} {result.scores.max():.3f} nats a post",
            self.posts.size_in_words,
            f"slots from each {spec.calendar}'s calendar; burst {settings['burst']:g}",
            f"{'centred' if spec.centres else 'flat'} priors, concentrations: {prior}",
        ]
        if len(self.trials):
            chosen = ", ".join(self.trials.columns[:-1])
            lines.append(
                f"chosen on held-out visits, among {len(self.trials)} candidates: {chosen}"
            )
        if result.converged is not None and not result.converged.all():
            lines.append("not converged: raise steps")
        return Card(lines[0], lines[1:])

    def _preview(self) -> list[pd.DataFrame]:
        return [self.groups()]

    def recommend(
        self,
        target: Any = "experience",
        *,
        user: Any = None,
        place: Any = None,
        time: Any = None,
        activity: Any = None,
        k: int = 10,
        history: Any = None,
        exclude_seen: bool = True,
        candidates: Any = None,
        exclude: Any = None,
        near: tuple[float, float] | None = None,
        within: float | None = None,
        interval: float | None = None,
    ) -> pd.DataFrame:
        """The k most probable values of `target`, given any of the other fields.

        `target` is user, place, time or activity, a list of those, or "experience" for place, time
        and activity together. Lists of conditions are answered row by row. For new visitors give a
        `history` of their posts in place of a user, or neither. Places that a user has visited are
        left out, as are those outside `candidates`, in `exclude`, or over `within` metres from
        `near`; probabilities are not renormalised after that. `interval=0.9` adds a 90%
        equal-tailed credible interval.

        >>> import uem
        >>> fit = uem.fit(uem.simulate(), preset="paper")
        >>> list(fit.recommend("activity", user="visitor-001", place="Old Temple", k=3).columns)
        ['user', 'place', 'rank', 'activity', 'probability']
        """
        if interval is not None and not 0 < interval < 1:
            raise InputError(f"interval is a level between 0 and 1, such as 0.9, not {interval!r}.")
        posts, mixture = self.posts, self.mixture
        spread = (self._spread, interval) if interval else None
        if history is not None and not (isinstance(history, Sized) and len(history) == 0):
            if user is not None or "user" in as_list(target):
                raise InputError("A history takes the place of the user; give one or the other.")
            posts = self._visitors(history)
            user = posts.ids["user"].ids[0] if posts.size("user") == 1 else posts.ids["user"].ids
            mixture = self.mixture_for(posts)
            spread = (self.mixture_for(posts, self._draws), interval) if interval else None
        allowed = recommending.allowed_places(posts, candidates, exclude, near, within)
        conditions = dict(zip(FIELDS, (user, place, time, activity), strict=True))
        visited = posts.visited if exclude_seen else None
        query = recommending.build_query(posts, target, conditions, visited, allowed)
        return recommending.answer_table(posts, mixture, query, k, spread)

    def log_likelihood(self, posts: Any, *, per_post: bool = False) -> Any:
        """The log predictive density of `posts` in nats, never weighted: the mean, or each.

        A user, slot or word that the fit does not know is summed out. A post at an unknown place
        has no density: it is NaN, and left out of the mean.
        """
        read = as_posts(posts, like=self.posts)
        if per_post and read is not posts and read.report.dropped:
            raise InputError(f"The values would not line up with the rows. {read.report}")
        posts = read.numbered_like(self.posts)
        known, values = posts.place >= 0, np.full(len(posts), np.nan)
        scored = posts.select(known, "at a place that the fit does not know")
        values[known] = scoring.log_predictive(self.result.layout, self._components, scored)
        if not (per_post or known.all()):
            warnings.warn(f"Left out {(~known).sum():,} posts at unknown places.", stacklevel=2)
        return values if per_post else float(values[known].mean())

    def groups(self, k: int = 3) -> pd.DataFrame:
        """Each group's share of posts, its k leading places and slots, and k distinctive words."""
        return summaries.overview(self.posts, self.result.layout, self._mean, k)

    def profile(self, field: str, k: int = 10) -> pd.DataFrame:
        """Each group's k leading users, places, times or activities, with probability and lift."""
        return summaries.profile(self.posts, self.result.layout, self._mean, field, k)

    def places(self, k: int = 5) -> pd.DataFrame:
        """Each place's visitors, posts, likeliest group, busiest slot and k distinctive words."""
        return summaries.places(self.posts, self.result.layout, self._mean, k)

    def user_groups(self) -> pd.DataFrame:
        """p(group | user), a row for each user."""
        return summaries.user_groups(self.posts, self.result.layout, self._mean)

    def post_groups(self) -> pd.DataFrame:
        """p(group | post), a row for each of `fit.posts`."""
        layout = self.result.layout
        shares = scoring.group_shares(layout, np.log(self._mean, dtype=np.float32), self.posts)
        return pd.DataFrame(shares, columns=summaries.group_columns(layout)).rename_axis("post")

    def word_sources(self) -> pd.DataFrame:
        """For each place, how much of what is done there comes from the place, time and group."""
        return summaries.word_sources(self.posts, self.result.layout, self._mean)

    def predictive_check(self, prior: bool = False, draws: int = 40) -> pd.DataFrame:
        """Statistics of the real posts, and of posts replicated from the posterior or prior."""
        from uem.posterior.predictive import check

        require_count("draws", draws, least=2)
        result = self.result
        if prior:
            result = Result(
                result.layout, result.trace[:1], np.zeros((1, result.layout.size), np.float32)
            )
        return check(result.layout, result.draws(-(-draws // len(result.trace))), self.posts)

    def diagnose(self, checks: bool = True) -> "Diagnosis":
        """A verdict on convergence with what to try next, and posterior predictive `checks`."""
        from uem.posterior.diagnosis import diagnose

        wanted = checks and self.result.layout.spec.fits_densely
        return diagnose(self.result, self.posts, self.predictive_check() if wanted else None)

    def to_arviz(
        self,
        tables: Collection[str] | None = None,
        *,
        log_likelihood: str | None = "visit",
        predictive: bool = True,
        draws: int | None = None,
    ) -> Any:
        """Aligned draws, sampler statistics, the pointwise log-likelihood and predictive draws.

        By default the tables are theta, phi, tau, sigma and eta, less any that is large or has a
        row for each user; name `tables` to get others. The log-likelihood is by "visit" or by
        "post". `draws` is the most for each chain. A variational fit gives one chain, drawn from
        its best start.
        """
        from uem.posterior.inference_data import to_arviz

        names = None if tables is None else as_list(tables)
        wanted = predictive and self.result.layout.spec.fits_densely
        return to_arviz(self.result, self.posts, names, log_likelihood, wanted, draws)

    def to_geojson(self, path: PathLike | None = None) -> dict[str, Any]:
        """`places()` as a GeoJSON FeatureCollection, which is also written to `path` if given."""
        from uem.report.geojson import feature_collection

        collection = feature_collection(self.places())
        if path is not None:
            write_text(path, json.dumps(collection, ensure_ascii=False))
        return collection

    def report(
        self,
        path: PathLike,
        title: str = "Who did what, where and when",
        include_users: bool = False,
    ) -> None:
        """Write one self-contained web page: the groups, places, seasons and diagnosis."""
        from uem.report.page import render

        write_text(check_output(path), render(self, title, include_users))

    def save(self, path: PathLike) -> None:
        """Write one file, for `uem.load`. It holds the posts, with their users' ids."""
        from uem.storage import save

        save(self, path)

    @cached_property
    def mixture(self) -> Mixture:
        return Mixture.of(self.result.layout, self._components)

    def mixture_for(self, history: Posts, log_draws: np.ndarray | None = None) -> Mixture:
        """The mixture for the users of `history`, which is otherwise numbered as the fit."""
        layout, weighted = self.result.layout, history.with_burst_weights(self.settings["burst"])
        mixture = self.mixture if log_draws is None else Mixture.of(layout, log_draws)
        log_draws = self._components if log_draws is None else log_draws
        return scoring.for_visitors(
            mixture, layout, log_draws, weighted, float(self.posts.weight.sum())
        )

    @property
    def _most_draws(self) -> int:
        return int(np.clip(QUERY_NUMBERS // self.result.layout.size, 20, AVERAGED_DRAWS))

    @cached_property
    def _components(self) -> np.ndarray:
        return self.result.components(self._most_draws)

    @cached_property
    def _draws(self) -> np.ndarray:
        each = -(-self._most_draws // len(self.result.trace))
        return self.result.draws(each).reshape(-1, self.result.layout.size)

    @cached_property
    def _spread(self) -> Mixture:
        return Mixture.of(self.result.layout, self._draws)

    @cached_property
    def _mean(self) -> np.ndarray:
        return np.maximum(self.result.mean(self.result.best), 1e-30)

    def _visitors(self, history: Any) -> Posts:
        if isinstance(history, list | tuple | dict):
            entries = [history] if isinstance(history, dict) else history
            history = pd.DataFrame([e if isinstance(e, dict) else {"place": e} for e in entries])
        history = as_posts(history, like=self.posts)
        posts = history.numbered_like(self.posts, FIELDS[1:])
        if (unknown := posts.place < 0).any():
            self.posts.ids["place"].rows(history.ids["place"].ids[history.place[unknown]].unique())
        return replace(posts, conventions=self.posts.conventions)
