"""The figure of accuracy against size."""

import pathlib

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from baselines.paper import published
from baselines.paper.results import Results, title
from baselines.paper.targets import FAR_SIZES, SIZES

COLOURS = dict(
    default="black",
    mpnn_max="#0072b2",
    mpnn_mean="#009e73",
    mpnn_sum="#56b4e9",
    gat="#d55e00",
    gat_full="#e69f00",
    lstm="#cc79a7",
)


def draw(results: Results, path: pathlib.Path) -> None:
    """Last-step predecessor accuracy; a band spans the seeds."""
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    paths, prim = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    theirs = published.PREDECESSOR["mpnn_max"] + published.FURTHER["mpnn_max"]
    _panel(paths, results, "shortest_paths", SIZES + FAR_SIZES, theirs)
    _panel(prim, results, "prim", SIZES, published.PRIM["mpnn_max"])
    paths.set(title="Bellman-Ford", ylabel="Right predecessors at the last step (%)", ylim=(0, 102))
    prim.set(title="Prim")
    figure.supxlabel("Nodes in the test graphs (trained on 20)", fontsize="medium")
    figure.legend(*paths.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=120)


def _panel(
    axes: Axes, results: Results, group: str, sizes: tuple[int, ...], theirs: tuple[str, ...]
) -> None:
    for name, colour in COLOURS.items():
        row = f"{group}/{name}"
        measured = {
            size: 100 * results.values(row, size, "predecessor/last_step") for size in sizes
        }
        points = [(size, v.mean(), v.min(), v.max()) for size, v in measured.items() if v.size]
        if points:
            at, mean, least, most = zip(*points, strict=True)
            axes.plot(at, mean, "o-", color=colour, markersize=4, label=title(row))
            axes.fill_between(at, least, most, color=colour, alpha=0.12, linewidth=0)
    last_step = [float(pair.split("/")[1]) for pair in theirs]
    axes.plot(sizes, last_step, "x--", color=COLOURS["mpnn_max"], label="MPNN-max, published")
    axes.set_xscale("log")
    axes.set_xticks(sizes, ["" if size == 1000 else f"{size:,}" for size in sizes])
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
