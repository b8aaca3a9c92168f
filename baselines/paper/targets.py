"""The published accuracies that our rows are held to, and those that they miss."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from baselines.paper import published
from baselines.paper.results import Results

SIZES, FAR_SIZES = (20, 50, 100), (500, 1000, 1500)
PREDECESSOR = "predecessor/mean_step", "predecessor/last_step"
REACHABILITY = "reachable/mean_step", "reachable/last_step"
PRIM = "next_node/mean_step", "predecessor/last_step"


class Target(NamedTuple):
    """Our mean over the seeds should be at least `published` less `slack`, both in percent."""

    row: str
    size: int
    metric: str
    published: float
    slack: float


def targets() -> Iterator[Target]:
    """MPNN-max within 3 points at every size, and mean and sum within 5 at the training size."""
    for name, sizes, slack in ("mpnn_max", SIZES, 3), ("mpnn_mean", [20], 5), ("mpnn_sum", [20], 5):
        paths = f"shortest_paths/{name}"
        yield from _of(paths, sizes, PREDECESSOR, published.PREDECESSOR[name], slack)
        yield from _of(paths, FAR_SIZES, PREDECESSOR, published.FURTHER.get(name, ()), slack)
        yield from _of(paths, sizes, REACHABILITY, published.REACHABILITY[name], slack)
        yield from _of(f"prim/{name}", sizes, PRIM, published.PRIM[name], slack)
    for metrics, theirs in zip(
        (REACHABILITY, PREDECESSOR), published.TRAINED_ON_100.values(), strict=True
    ):
        yield from _of("shortest_paths/train_100", [1000], metrics, [theirs], 3)


def missed(results: Results) -> list[Target]:
    """The targets that were measured and not met."""
    measured = ((each, results.values(each.row, each.size, each.metric)) for each in targets())
    return [
        target
        for target, values in measured
        if values.size and 100 * values.mean() < target.published - target.slack
    ]


def _of(
    row: str, sizes: Sequence[int], metrics: Sequence[str], cells: Sequence[str], slack: float
) -> Iterator[Target]:
    for size, cell in zip(sizes, cells, strict=False):
        for metric, figure in zip(metrics, cell.split("/"), strict=True):
            yield Target(row, size, metric, float(figure), slack)
