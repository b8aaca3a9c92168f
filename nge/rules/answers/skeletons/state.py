"""The hints that several skeletons have."""

from nge.rules.answers.sketches import Hint, HintRules, always, moved, pick, when
from nge.rules.answers.vocabulary import INF, ONE, ZERO
from nge.rules.program import Case
from nge.rules.terms import (
    NO_NODE,
    NODE,
    OTHER,
    PLACE,
    TRUE,
    Term,
    all_of,
    changed,
    negated,
    somewhere,
    term,
)

X, Y = Hint("x", "node", "number"), Hint("y", "node", "number")
PARENT, ROOT = Hint("parent", "node", "node"), Hint("root", "node", "node")
DONE, CURRENT = Hint("done", "node", "flag"), Hint("current", "graph", "node")


def is_node(node: Term) -> Term:
    """Whether the place is that node."""
    return term("same", NODE, node)


def is_none(node: Term) -> Term:
    """The fact."""
    return negated(term("is_set", node))


def is_settled(*hints: Hint) -> Term:
    """Whether a step changes none of some hints."""
    changes = (somewhere(h.on, changed(h().args[0], *PLACE[h.on])) for h in hints)
    return all_of(*map(negated, changes))


def best_next(order: str, waits: Term = TRUE, tie: str = "at_first") -> HintRules:
    """`CURRENT` is the node with the best `X` among those that are not `DONE`, and that wait."""

    def cases(guard: Term, key: Term) -> list[Case]:
        return [pick("nodes", moved(guard, "node", OTHER), OTHER, order, key, tie), always(NO_NODE)]

    waits_now = waits.rewritten(lambda each: term("new", *each.args) if each.op == "old" else None)
    step = cases(all_of(negated(DONE.new()), waits_now), X.new(OTHER))
    return CURRENT.rules(*step, start=cases(waits, X(OTHER))[:1])


def clock(prefix: str = "") -> Hint:
    """The number of visits so far."""
    return Hint(f"{prefix}time", "graph", "number")


def visits(node: Term, cost: float, prefix: str = "") -> list[HintRules]:
    """The ways to note the order of some visits, where a step visits `node` unless it is none."""
    time, last = clock(prefix), Hint(f"{prefix}latest", "graph", "node")
    turn = Hint(f"{prefix}turn", "node", "number")
    order, before, after = (Hint(prefix + k, "node", "node") for k in ("order", "before", "after"))
    is_visit = term("is_set", node)
    return [
        turn.rules(when(is_node(node), time()), start=[always(INF)], cost=cost),
        order.rules(when(is_node(term("node", time())), node), cost=cost),
        before.rules(when(is_node(node), last()), cost=cost),
        after.rules(when(is_node(last()), node), cost=cost + 0.1),
        last.rules(when(is_visit, node), cost=cost),
        time.rules(when(is_visit, term("add", time(), ONE)), start=[always(ZERO)]),
    ]
