"""Numbers near which an algorithm may behave otherwise. They suggest inputs, and enter no rule."""

import inspect
import math
import types
from collections.abc import Callable, Iterator
from typing import Any

from nge.rules.program import Program


def of_program(program: Program) -> set[float]:
    """The constants in some rules."""
    numbers = (each for rule in program.rules for each in rule.terms() if each.op == "number")
    return {each.args[0] for each in numbers if 0 < abs(each.args[0]) < math.inf}


def of_function(function: Callable[..., Any]) -> set[float]:
    """The numbers that a function names, and those of the functions of its module that it calls."""
    functions, numbers = [function], set[float]()
    for each in functions:
        for value in _named_by(each) if inspect.isfunction(each) else ():
            if type(value) in (int, float) and 0 < abs(value) < 1e15:
                numbers.add(float(value))
            elif inspect.isfunction(value) and value.__module__ == each.__module__:
                functions += [value] if value not in functions else []
    return numbers


def _named_by(function: types.FunctionType) -> Iterator[Any]:
    yield from inspect.getclosurevars(function).nonlocals.values()
    yield from function.__defaults__ or ()
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, types.CodeType)]
        yield from (*code.co_consts, *map(function.__globals__.get, code.co_names))
