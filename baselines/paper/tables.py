"""The page of tables: ours beside the published."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from baselines.paper import published, targets
from baselines.paper.jobs import Job, rows, seeds
from baselines.paper.results import TRUE_STEPS, Results, title
from baselines.paper.targets import FAR_SIZES, SIZES

HEADER = """\
# Results

`python -m baselines.paper` wrote this page. [The paper](paper.md) gives the protocol and the
hardware, and says what the figures show. Accuracies are percentages. Ours are the mean ± the
standard deviation of five seeds, or of three in the last two tables.
`baselines/paper/results.json` holds each seed and family. The *published* figures, in italics, are
those of Veličković et al. (2020). "nge default" is another network with other hints and more
training, so it is [no like-for-like comparison](paper.md#what-is-compared) with a published row.
"""


def page(results: Results) -> str:
    """All the tables, in Markdown."""
    paths, prim = "shortest_paths", "prim"
    distance = "distance/mean_step_error", "termination"
    sections = {
        "Seed by seed: last-step": _by_seed(results),
        "Where we fall short": _short(results),
        "Predecessor: mean-step / last-step": _by_size(
            results, paths, _steps("predecessor"), published.PREDECESSOR
        ),
        "Predecessor on larger graphs: mean-step / last-step": _by_size(
            results, paths, _steps("predecessor"), published.FURTHER, FAR_SIZES
        ),
        "Reachability: mean-step / last-step": _by_size(
            results, paths, _steps("reachable"), published.REACHABILITY
        ),
        "Distance: mean-step squared error / termination": _by_size(
            results, paths, distance, published.DISTANCE
        ),
        "Prim: next node / final predecessor": _by_size(
            results, prim, targets.PRIM, published.PRIM
        ),
        "MPNN-max trained on 100 nodes, tested on 1,000: mean-step / last-step": _trained_on_100(
            results
        ),
        "Reachability at 100 nodes, trained on one family: mean-step / last-step": _transfer(
            results, "reachable"
        ),
        "Predecessor at 100 nodes, trained on one family: mean-step / last-step": _transfer(
            results, "predecessor"
        ),
        "Explanations of MPNN-max's reachability, at 20 nodes": _explanations(results),
        "Experiments on the causes": _causes(results),
        "From the paper's recipe to the default: last-step predecessor": _ingredients(results),
    }
    return HEADER + "".join(f"\n## {heading}\n\n{table}\n" for heading, table in sections.items())


def _by_size(
    results: Results,
    group: str,
    metrics: Sequence[str],
    theirs: Mapping[str, Sequence[str]],
    sizes: Sequence[int] = SIZES,
) -> str:
    lines = []
    for name in [*theirs, "default"]:
        row = f"{group}/{name}"
        # The default Prim calls its next node `current`.
        named = [m.replace("next_node", "current") if name == "default" else m for m in metrics]
        if row == "prim/no_algo":
            named[0] = "not learned"
        cells = zip(sizes, theirs.get(name, [""] * len(sizes)), strict=True)
        lines.append(
            [title(row), *(_cell(results, row, size, named, their) for size, their in cells)]
        )
    return _table(["Model", *(f"{size:,} nodes" for size in sizes)], lines)


def _by_seed(results: Results) -> str:
    figures = [
        ("Reachability", "shortest_paths", 100, "reachable"),
        ("Predecessor", "shortest_paths", 100, "predecessor"),
        ("Predecessor", "shortest_paths", 1500, "predecessor"),
        ("Prim's tree", "prim", 100, "predecessor"),
    ]
    lines = []
    for name, (label, group, size, probe) in itertools.product(("mpnn_max", "default"), figures):
        row = f"{group}/{name}"
        if (values := results.values(row, size, f"{probe}/last_step")).size:
            cells = [_percent(each, 2) for each in [values.mean(), *values]]
            lines.append([title(row), f"{label}, {size:,} nodes", *cells])
    return _table(["Model", "", "Mean", *(f"Seed {n}" for n in seeds("prim/default"))], lines)


def _short(results: Results) -> str:
    missed = targets.missed(results)
    lines = [
        [
            f"{title(row)}, on Prim" if row.startswith("prim/") else title(row),
            f"`{metric}`, {size:,} nodes",
            f"*{theirs:g}*",
            *(_cell(results, each, size, [metric], "") for each in (row, TRUE_STEPS + row)),
        ]
        for row, size, metric, theirs, _ in missed
    ]
    headers = ["Model", "Accuracy", "Published", "Ours", "Ours, told the true number of steps"]
    return (
        f"We hold {len(list(targets.targets()))} accuracies to the published ones: MPNN-max's to "
        "within 3 points, and those of mean and sum\nat 20 nodes to within 5. "
        f"These {len(missed)} fall short. The last column is a baseline that does not stop by "
        "itself.\n\n"
    ) + _table(headers, lines)


def _causes(results: Results) -> str:
    lines = []
    for row in [row for row in rows() if row.startswith("causes/")]:
        size = int(Job(row, ()).settings()["test_lengths"])
        shown = [targets.PRIM] if "prim" in row else [targets.REACHABILITY, targets.PREDECESSOR]
        for first, second in shown:
            cell = _cell(results, row, size, [first, second], "")
            lines.append([title(row), f"`{first}` / `{second}`, {size:,} nodes", cell])
    return _table(["Model", "Accuracy", "Ours"], lines)


def _trained_on_100(results: Results) -> str:
    row, theirs = "shortest_paths/train_100", published.TRAINED_ON_100
    cells = [_cell(results, row, 1000, _steps(probe), their) for probe, their in theirs.items()]
    return _table(["Reachability", "Predecessor"], [cells])


def _transfer(results: Results, probe: str) -> str:
    sources = "transfer/erdos_renyi", "transfer/tree"
    lines = []
    for family, theirs in published.TRANSFER[probe].items():
        pairs = zip(sources, theirs, strict=True)
        cells = [_cell(results, row, 100, _steps(probe), their, family) for row, their in pairs]
        lines.append([f"`{family}`", *cells])
    return _table(["Tested on", *map(title, sources)], lines)


def _explanations(results: Results) -> str:
    cells = [
        _cell(results, "shortest_paths/explanations", 20, [f"reachable/explained_{name}"], their)
        for name, their in published.EXPLANATIONS.items()
    ]
    return _table(["Right neighbour", "Right whole path", "A random neighbour"], [cells])


def _ingredients(results: Results) -> str:
    labels = {"shortest_paths/mpnn_max": "The paper's recipe"}
    labels |= {row: title(row) for row in rows() if row.startswith("ingredients/")}
    labels["shortest_paths/default"] = "+ local units, which makes the default"
    columns = [(size, None) for size in (20, 100, 500)]
    lines = [
        [
            label,
            *(
                _cell(results, row, n, ["predecessor/last_step"], "", f)
                for n, f in [*columns, (500, "ladder")]
            ),
        ]
        for row, label in labels.items()
    ]
    return _table(
        ["Each row adds to the one above", "20 nodes", "100", "500", "500, ladders"], lines
    )


def _steps(probe: str) -> tuple[str, str]:
    return f"{probe}/mean_step", f"{probe}/last_step"


def _cell(
    results: Results,
    row: str,
    size: int,
    metrics: Iterable[str],
    theirs: str,
    family: str | None = None,
) -> str:
    ours = " / ".join(_spread(each, results.values(row, size, each, family)) for each in metrics)
    return f"{ours}<br>*{theirs}*" if theirs else ours


def _spread(metric: str, values: np.ndarray) -> str:
    if not values.size:
        return "-"
    if not np.isfinite(values).all():
        return "∞"
    mean, deviation = values.mean(), values.std(ddof=1) if values.size > 1 else 0
    if metric.endswith("_error"):
        return " ± ".join(f"{float(f'{each:.2g}'):g}" for each in (mean, deviation))
    digits = 2 if 0.995 < mean < 1 else 1
    return "100" if mean == 1 else f"{_percent(mean, digits)} ± {100 * deviation:.{digits}f}"


def _percent(value: float, digits: int) -> str:
    """Only a perfect score reads 100."""
    return "100" if value == 1 else f"{min(100 * value, 100 - 10**-digits):.{digits}f}"


def _table(headers: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(
        f"| {' | '.join(line)} |" for line in [headers, ["---"] * len(headers), *lines]
    )
