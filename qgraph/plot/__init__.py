"""Plots of the graph, of training and of comparisons. Each returns a matplotlib figure."""

from qgraph.plot.graphs import spectrum, spreading
from qgraph.plot.results import comparison, diversity, training

__all__ = ["comparison", "diversity", "spectrum", "spreading", "training"]
