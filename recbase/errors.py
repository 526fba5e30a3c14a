"""The one error that bad input raises, and the checks that raise it."""

from collections.abc import Collection, Iterable
from itertools import islice
from math import isfinite
from numbers import Integral, Real

MAX_RESULT_ROWS = 200_000_000


class InputError(ValueError):
    """Something the user gave cannot be used. The message says what, where and what to change."""


def listing(values: Iterable[object], most: int = 20) -> str:
    """The first few values, quoted, for a message."""
    shown = [repr(str(value)[:60]) for value in islice(values, most + 1)]
    return ", ".join(shown[:most] + ["..."] * (len(shown) > most))


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {listing(choices)}, not {value!r}.")


def require_count(name: str, value: object, least: int = 1, most: int = 2**31 - 1) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} must be at most {most:,}, not {int(value):,}.")


def require_positive(name: str, value: object, *, or_zero: bool = False) -> None:
    number = float(value) if isinstance(value, Real) else float("nan")
    if not isfinite(number) or number < 0 or (number == 0 and not or_zero):
        bound = "0 or more" if or_zero else "above 0"
        raise InputError(f"{name} must be a number {bound}, not {value!r}.")


def require_between(name: str, value: object, least: float, most: float) -> None:
    if not (isinstance(value, Real) and least <= float(value) <= most):
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")


def require_listable(lists: int, length: float) -> None:
    if lists * length > MAX_RESULT_ROWS:
        raise InputError(f"That is over {MAX_RESULT_ROWS:,} rows. Ask for fewer at a time.")
