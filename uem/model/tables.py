"""Between flat cells and the tables as the programs name and shape them."""

from collections.abc import Collection, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from uem.model.layout import Layout
from uem.model.spec import GROUP_TABLES, SOURCE_TABLES, Spec

SMALLEST = 1e-30


def table_names(spec: Spec) -> list[str]:
    sources = [SOURCE_TABLES[field] for field in spec.sources]
    return ["theta", *GROUP_TABLES.values(), *["eta"] * bool(sources), *sources]


def to_tables(layout: Layout, cells: Any, names: Collection[str] | None = None) -> dict[str, Any]:
    """Dense tables from probabilities [..., cells], in NumPy or JAX as `cells` is."""
    xp, spec = np if isinstance(cells, np.ndarray) else jnp, layout.spec
    names = table_names(spec) if names is None else names
    parts = layout.shapes.split(cells)
    tables = {name: xp.swapaxes(parts[name], -1, -2) for name in GROUP_TABLES.values()}
    tables |= {"theta": parts["theta"], "eta": parts["eta_rest"]}
    if "time" in spec.sources:
        at = spec.sources.index("time")
        time, rest = parts["eta_time"][..., :1], parts["eta_time"][..., 1:] * parts["eta_rest"]
        tables["eta"] = xp.concatenate([rest[..., :at], time, rest[..., at:]], axis=-1)
    for field in spec.sources:
        if (name := SOURCE_TABLES[field]) in names:
            cell = layout.cell(field, np.arange(spec.size(field))[:, None], np.arange(spec.words))
            share = layout.share(field, cell, np.arange(spec.words))
            tables[name] = parts[name][..., cell] * share.astype(np.float32)
    return {name: tables[name] for name in names}


def to_log_cells(layout: Layout, tables: Mapping[str, Any]) -> Any:
    """Log cells [..., cells] from dense tables. The layout must be a dense one."""
    spec, batch = layout.spec, tables["theta"].shape[:-1]
    parts = dict(tables) | {
        name: jnp.swapaxes(tables[name], -1, -2) for name in GROUP_TABLES.values()
    }
    eta = tables["eta"] if spec.sources else jnp.ones((*batch, spec.places, 1))
    parts["eta_rest"] = eta = jnp.maximum(eta, SMALLEST)
    if "time" in spec.sources:
        at = spec.sources.index("time")
        rest = jnp.delete(eta, at, axis=-1)
        parts["eta_time"] = jnp.stack([eta[..., at], rest.sum(axis=-1)], axis=-1)
        parts["eta_rest"] = rest / rest.sum(axis=-1, keepdims=True)
    cells = [parts[name].reshape(*batch, -1) for name, _ in layout.shapes.tables]
    return jnp.log(jnp.maximum(jnp.concatenate(cells, axis=-1), SMALLEST))
