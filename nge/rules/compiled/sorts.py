"""What each term holds. Compiled code checks no index, so a program must pass `check` first."""

from collections.abc import Mapping
from typing import NamedTuple

from nge.algorithms import Algorithm
from nge.errors import Error
from nge.rules.operations import COMPARISONS, OPERATIONS
from nge.rules.program import STOP, Program
from nge.rules.terms import CHOICES, PLACE, SCOPES, Term, free_variables


class Declared(NamedTuple):
    """A probe's location, and what it holds."""

    on: str
    holds: str


Declarations = Mapping[str, Declared]

_INDICES = ("node", "edge")
_LOGICAL = ("and", "or", "not")
_AT = dict(graph=(), node=("node",), edge=("edge",), pair=("node", "node"))
_SIGNATURES = {
    **dict.fromkeys(["first", "last"], ("node",)),
    **dict.fromkeys(["index", "in_degree", "out_degree"], ("node", "number")),
    **dict.fromkeys(["sender", "receiver"], ("edge", "node")),
    "none": ("none",),
    "size": ("number",),
    "node": ("number", "node"),
    "reverse": ("edge", "edge"),
    "between": ("node", "node", "edge"),
}
"""The sorts of the operands, and then of the result."""


def declarations(program: Program, algorithm: Algorithm) -> dict[str, Declared]:
    """Everything that the program's terms may read."""
    temporaries = {r.name: Declared(r.on, r.holds) for r in program.rules if r.is_temporary}
    probes = {name: Declared(probe.on, probe.holds) for name, probe in algorithm.probes.items()}
    return temporaries | probes | {STOP: Declared("graph", "flag")}


def check(program: Program, algorithm: Algorithm) -> None:
    """Refuses a program that is damaged, or that belongs to another task."""
    returned = [name for name in algorithm.outputs if name not in algorithm.hints]
    try:
        declared = declarations(program, algorithm)
        for rules, wanted in (
            ((*program.hints, program.stop), [*algorithm.hints, STOP]),
            (program.outputs, returned),
        ):
            found = [rule.name for rule in rules if not rule.is_temporary]
            _require(sorted(found) == sorted(wanted), f"There are rules for {found}, not {wanted}")
            done: set[str] = set()
            for rule in rules:
                whole, name = rule.lowered(), rule.name
                is_new = name not in done and not (rule.is_temporary and name in algorithm.probes)
                _require(is_new, f"The name {name!r} is used twice")
                _require((rule.on, rule.holds) == declared[name], f"{name} is of another kind")
                _require(_fits(sort_of(whole, declared), rule.holds), f"{name} gets a wrong value")
                own = {each.args[0] for each in PLACE[rule.on]}
                _require(free_variables(whole) <= own, f"{name} reads an unknown place")
                for part in whole.parts():
                    if part.op in ("old", "new"):
                        known = done if part.op == "new" else {*algorithm.probes, STOP}
                        _require(part.args[0] in known, f"{name} reads {part.args[0]} too early")
                done.add(name)
    except (ValueError, TypeError, KeyError, IndexError, AttributeError) as error:
        cause = error if isinstance(error, Error) else f"A term is malformed ({error})."
        raise Error(f"The rules of {algorithm.name} are damaged. {cause} Train again.") from None


def sort_of(term: Term, declared: Declarations) -> str:
    """What a term holds, in the words of `Probe.holds`, or "none". An ill-typed one is an error."""
    op, args = term
    if op == "number":
        _require(isinstance(args[0], int | float), f"{args[0]!r} is no number")
        return "number"
    if op == "var":
        return "edge" if args[0] == "edge" else "node"
    named = op in (*CHOICES, "old", "new")
    sorts = [sort_of(each, declared) for each in args[named:]]
    wanted: tuple[str, ...]
    if op in ("old", "new"):
        _require(args[0] in declared, f"There is no probe {args[0]!r}")
        wanted = (*_AT[declared[args[0]].on], declared[args[0]].holds)
    elif op in CHOICES:
        _require(args[0] in (*SCOPES,), f"There are no candidates called {args[0]!r}")
        value = sorts[1] if op in ("at_first", "at_last") else "number"
        wanted = dict(any=("flag", "flag"), count=("flag", value)).get(op, ("flag", value, value))
    elif op in OPERATIONS:
        wanted = _signature(op, sorts)
    else:
        _require(op in _SIGNATURES, f"There is no operation {op!r}")
        wanted = _SIGNATURES[op]
    is_right = len(sorts) == len(wanted) - 1 and all(map(_fits, sorts, wanted))
    _require(is_right, f"{op} cannot take ({', '.join(sorts)})")
    return wanted[-1]


def _signature(op: str, sorts: list[str]) -> tuple[str, ...]:
    count = OPERATIONS[op].text.count("{}") or len(sorts)
    if op == "if":
        value = max(sorts[1:], key=["none", "flag", "class", "number", *_INDICES].index)
        return "flag", value, value, value
    if op in _LOGICAL:
        return ("flag",) * (count + 1)
    if op in (*COMPARISONS, "same", "is_set"):
        return (*sorts[:count], *["missing"] * (count - len(sorts)), "flag")
    return ("number",) * (count + 1)


def _fits(sort: str, wanted: str) -> bool:
    if wanted in ("number", "class"):
        return sort in ("number", "class", "flag") or (sort, wanted) == ("none", "class")
    return sort == wanted or (sort == "none" and wanted in _INDICES)


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise Error(f"{complaint}.")
