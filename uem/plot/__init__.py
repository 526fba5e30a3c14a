"""Plots of a fit and of an evaluation. Each returns a matplotlib figure."""

from uem.plot.checks import convergence, predictive_check
from uem.plot.comparisons import ablation, comparison
from uem.plot.fits import groups, seasons, word_sources
from uem.plot.maps import places

__all__ = [
    "ablation",
    "comparison",
    "convergence",
    "groups",
    "places",
    "predictive_check",
    "seasons",
    "word_sources",
]
