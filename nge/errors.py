"""The error that nge raises for a fault its user can mend."""

import difflib
import math
from collections.abc import Collection, Iterable
from typing import Any


class Error(ValueError):
    """Bad input, a bad setting or a bad file. The message names the cause."""


class Diverged(Error):
    """Training made a loss or a weight NaN or infinite. Another seed may not."""


def check_choice(what: str, value: object, valid: Collection[str]) -> None:
    """Raises an error that lists the valid values, unless `value` is one."""
    if value not in valid:
        raise Error(f"Unknown {what} {value!r}. Choose from: {', '.join(valid)}.")


def check_keywords(owner: str, given: Iterable[str], valid: Collection[str]) -> None:
    """Raises an error that names the first keyword that `owner` does not take, if there is one."""
    for name in given:
        if name not in valid:
            near = "".join(
                f" Did you mean {n}?" for n in difflib.get_close_matches(name, valid, 1, 0.8)
            )
            raise Error(f"{name} is no setting of {owner}.{near} Choose from: {', '.join(valid)}.")


def check_number(what: str, value: Any, least: float = 0, most: float = math.inf) -> None:
    """Raises an error unless `value` is a finite number from `least` to `most`."""
    number = value.item() if getattr(value, "shape", None) == () else value
    if not isinstance(number, int | float) or not (
        least <= number <= most and math.isfinite(number)
    ):
        bounds = f"from {least} to {most}" if most < math.inf else f"of at least {least}"
        raise Error(f"{what} must be a finite number {bounds}, not {value!r}.")


def check_positive(what: str, value: Any, most: float = math.inf) -> None:
    """Raises an error unless `value` is a finite number above 0, and up to `most`."""
    check_number(what, value, most=most)
    if value == 0:
        raise Error(f"{what} must be above 0.")


def check_switch(what: str, value: object) -> None:
    """Raises an error unless `value` is true or false. The text "False" would count as true."""
    if value not in (True, False):
        raise Error(f"{what} must be True or False, not {value!r}.")


def check_count(what: str, value: object, least: int = 1) -> None:
    """Raises an error unless `value` is a whole number of at least `least`."""
    if not hasattr(value, "__index__") or value.__index__() < least:
        raise Error(f"{what} must be a whole number of at least {least}, not {value!r}.")
