"""Which of the User Experience Models is meant, and how large its tables are."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recbase.errors import InputError, require_choice, require_positive

# A word comes from its post's group, or from a table that has a row for each value of one of the
# post's fields. Any field can be such a source.
SOURCE_TABLES = {"place": "mu", "time": "rho", "user": "nu"}
GROUP_TABLES = {"user": "pi", "place": "phi", "time": "tau", "activity": "sigma"}
VARIANTS = {"b": (), "s": ("place",), "t": ("time",), "st": ("place", "time")}
MAX_DENSE = 2**26


class Prior(NamedTuple):
    """The mean concentration of each table's Dirichlet; the paper's letter is beside it."""

    theta: float = 1.0  # alpha
    pi: float = 1.0  # gamma
    phi: float = 1.0  # beta
    tau: float = 1.0  # kappa
    sigma: float = 1.0  # delta
    mu: float = 1.0  # epsilon
    rho: float = 1.0  # iota
    nu: float = 1.0
    eta: float = 1.0  # the paper gives eta no prior

    @classmethod
    def of(cls, concentration: float | Mapping[str, float]) -> "Prior":
        """From one number for all the tables, or from some tables' names; the rest get 1."""
        if not isinstance(concentration, Mapping):
            concentration = dict.fromkeys(cls._fields, concentration)
        for table, value in concentration.items():
            require_choice("A key of concentration", table, cls._fields)
            require_positive("concentration", value)
        return cls(**{table: float(value) for table, value in concentration.items()})


@dataclass(frozen=True, eq=False)
class Spec:
    groups: int
    users: int
    places: int
    slots: int
    words: int
    sources: tuple[str, ...] = ()  # besides the group, which is always the last source
    prior: Prior = Prior()  # noqa: RUF009
    # Beyond the paper: a post's slot comes from its "group", or from its "user"'s own table.
    calendar: str = "group"
    # How common each place, slot and word is, with mean 1. Priors centre on these, or are flat.
    centres: Mapping[str, np.ndarray] | None = None

    @property
    def group_tables(self) -> list[str]:
        """The tables that have a row for each group."""
        return [name for name in GROUP_TABLES.values() if name != "tau" or self.calendar == "group"]

    def centre(self, field: str) -> np.ndarray:
        flat = np.broadcast_to(1.0, self.size(field))
        return (self.centres or {}).get(field, flat)

    def concentration(self, table: str) -> np.ndarray:
        """The Dirichlet parameter of each row of a table."""
        lengths = {"theta": self.groups, "eta": len(self.sources) + 1}
        columns = {name: field for field, name in GROUP_TABLES.items()}.get(table, "activity")
        shape = np.ones(lengths[table]) if table in lengths else self.centre(columns)
        return getattr(self.prior, table) * shape

    def size(self, field: str) -> int:
        sizes = {"user": self.users, "place": self.places, "time": self.slots}
        return (sizes | {"activity": self.words})[field]

    @property
    def dense_size(self) -> int:
        """How many numbers the programs' tables of words hold."""
        return self.words * (self.groups + sum(map(self.size, self.sources)))

    @property
    def fits_densely(self) -> bool:
        return self.dense_size <= MAX_DENSE

    def require_dense(self, what: str) -> None:
        if not self.fits_densely:
            raise InputError(
                f"{what} needs whole tables, here {self.dense_size:,} numbers; the limit is "
                f"{MAX_DENSE:,}. cvb, cavi and gibbs hold only the observed pairs."
            )

    @property
    def name(self) -> str:
        variants = {sources: name for name, sources in VARIANTS.items()}
        return variants.get(self.sources, "+".join(self.sources)).upper() + "-UEM"
