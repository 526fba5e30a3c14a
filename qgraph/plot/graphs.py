"""The user-item graph, and walks on it."""

from typing import Any

import numpy as np

from qgraph.data.read import as_interactions
from qgraph.graph.adjacency import normalise
from qgraph.graph.spectrum import MAX_EIGH, gram_eigenpairs
from qgraph.graph.spreading import spread
from recbase.errors import InputError, require_between
from recbase.plot.style import COLOURS, Figure, panels, series, short, styled

FARTHEST = 4  # greater distances are drawn together
MOMENTS = 81


@styled
def spectrum(data: Any) -> Figure:
    """The singular values s of Rn. The eigenvalues of A are each s, each -s, and zeros."""
    graph = normalise(as_interactions(data).matrix)
    if min(graph.shape) > MAX_EIGH:
        raise InputError(
            f"The spectrum needs at most {MAX_EIGH:,} users or at most as many items. "
            "Filter the data, with min_count=."
        )
    tall = graph if graph.shape[0] >= graph.shape[1] else graph.T.tocsr()
    values = np.sqrt(gram_eigenpairs(tall)[0])[::-1]
    figure, (ranked, counted) = panels(2, 2, (4.6, 3.1))
    ranked.semilogx(np.arange(len(values)) + 1, values, ".-", color=COLOURS[0], linewidth=0.6)
    ranked.xaxis.set_major_formatter("{x:,.0f}")
    ranked.xaxis.set_minor_formatter("")
    ranked.set(title="Singular values of Rn", xlabel="rank", ylabel="s", ylim=(0, 1.03))
    counted.hist(np.concatenate([values, -values]), 81, (-1.01, 1.01), color=COLOURS[0])
    zeros = abs(graph.shape[0] - graph.shape[1])
    counted.set(
        title=f"Eigenvalues of A, besides {zeros:,} zeros", xlabel="eigenvalue", ylabel="count"
    )
    return figure


@styled
def spreading(data: Any, user: Any = None, time: float = 20.0) -> Figure:
    """How far from `user` (by default the first) a quantum and a classical walker get."""
    require_between("time", time, 0.01, 200)
    data, times = as_interactions(data), np.linspace(0, time, MOMENTS)
    node = 0 if user is None else int(data.users.rows([user])[0])
    figure, axes = panels(2, 2, (4.8, 3.3), sharey=True)
    walks = zip(("Quantum walk", "Classical walk"), spread(data.matrix, node, times), strict=True)
    for ax, (title, chances) in zip(axes, walks, strict=True):
        near = np.add.reduceat(chances, np.arange(min(chances.shape[1], FARTHEST + 1)), axis=1)
        for edges, line in enumerate(near.T):
            label = str(edges) + " or more" * (edges == FARTHEST)
            ax.plot(times, line, markevery=8, label=label, **series(edges))
        ax.set(title=f"{title} from user {short(data.users.ids[node])}", xlabel="time")
    axes[0].set(ylabel="probability", ylim=(0, 1.02))
    figure.legend(*ax.get_legend_handles_labels(), title="edges away", loc="outside right upper")
    return figure
