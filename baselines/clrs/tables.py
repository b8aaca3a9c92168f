"""Keeps the results of the CLRS baselines, and writes their tables into docs/clrs.md.

It does not need dm-clrs: python -m baselines.clrs.tables
"""

import re
import statistics

from tabulate import tabulate

from baselines import ROOT
from baselines.pages import DOCS, percent
from baselines.stored import Row, load, select
from nge.clrs.equivalents import EQUIVALENTS, GRAPH_ALGORITHMS

SCORES, TIMES = ROOT / "clrs/protocol.json", ROOT / "clrs/sampling.json"
PAGE = DOCS / "clrs.md"
TIMED_SIZES = (16, 64)

TRIPLET_GMPNN = dict(
    bfs=99.73,
    dfs=47.79,
    topological_sort=87.27,
    strongly_connected_components=43.43,
    articulation_points=88.32,
    bridges=93.99,
    mst_kruskal=89.80,
    mst_prim=86.39,
    bellman_ford=97.39,
    dijkstra=96.05,
    dag_shortest_paths=98.19,
    floyd_warshall=48.52,
    insertion_sort=78.14,
    bubble_sort=67.68,
    heapsort=31.04,
    quicksort=64.64,
    minimum=97.78,
    quickselect=0.47,
    binary_search=77.58,
    find_maximum_subarray_kadane=76.36,
    matrix_chain_order=91.68,
    optimal_bst=73.77,
    lcs_length=80.51,
    activity_selector=95.18,
    task_scheduling=87.25,
    naive_string_matcher=78.67,
    kmp_matcher=19.51,
    segments_intersect=97.64,
    graham_scan=93.62,
    jarvis_march=91.01,
)
"""Ibarz et al.'s (2022) percentages with CLRS's hints, as later papers quote them."""


def scores(rows: list[Row]) -> str:
    """A table and a sentence for each learner."""
    learners = dict.fromkeys(row["processor"] for row in rows)
    return "\n\n".join(_scores(name, select(rows, processor=name)) for name in learners)


def _scores(learner: str, rows: list[Row]) -> str:
    lines, exact, means = [], [], []
    for name in EQUIVALENTS:
        if not (runs := sorted(select(rows, algorithm=name), key=lambda run: run["seed"])):
            continue
        exact += [name] * all(run["score"] == run["stopped"] == 1 for run in runs)
        means.append(statistics.mean(run["score"] for run in runs))
        lines.append(
            [
                f"`{name}`",
                ", ".join(percent(run["score"]) for run in runs),
                percent(min(run["stopped"] for run in runs)),
                f"{max(run['seconds'] for run in runs):.1f}",
                _large([run for run in runs if "large_nodes" in run]),
                f"{TRIPLET_GMPNN[name]:.2f}",
            ]
        )
    headers = ["Algorithm", "Score with our hints", "Stopped", "Training, s", "Right when large"]
    graph_tasks = len(set(exact).intersection(GRAPH_ALGORITHMS))
    return (
        f"With our hints, `{learner}` is exact on {len(exact)} of the {len(lines)} algorithms "
        f"below, including {graph_tasks} of the 12 on graphs. "
        f"Its mean score is {percent(statistics.mean(means))}%.\n\n"
    ) + _table(lines, [*headers, "Triplet-GMPNN with CLRS's hints"])


def _large(runs: list[Row]) -> str:
    right, total = (sum(run[key] for run in runs) for key in ("large_right", "large_inputs"))
    return f"{right} of {total} at {runs[0]['large_nodes']:,}" if runs else "Not run"


def times(rows: list[Row]) -> str:
    """A table of how much faster our sampling is, with the medians below."""
    lines = [
        [f"`{name}`", *(cell for row in select(rows, algorithm=name) for cell in _cells(row))]
        for name in EQUIVALENTS
        if select(rows, algorithm=name)
    ]
    headers, medians = ["Algorithm"], ["Median"]
    for size in TIMED_SIZES:
        headers += [f"dm-clrs at {size}, ms", "Speed-up", "On its inputs"]
        ratios = zip(*map(_ratios, select(rows, num_nodes=size)), strict=True)
        medians += ["", *(f"{statistics.median(each):.1f}" for each in ratios)]
    return _table([*lines, medians], headers)


def _ratios(row: Row) -> tuple[float, float]:
    return row["theirs"] / row["ours"], row["theirs"] / row["ours_on_theirs"]


def _cells(row: Row) -> list[str]:
    return [f"{row['theirs']:g}", *(f"{ratio:.1f}" for ratio in _ratios(row))]


def _table(lines: list[list[str]], headers: list[str]) -> str:
    return str(tabulate(lines, headers, "github", disable_numparse=True))


def page() -> str:
    """docs/clrs.md, with the tables of the stored results between its marks."""
    text = PAGE.read_text(encoding="utf-8")
    stored = dict(scores=select(load(SCORES), split="test"), times=load(TIMES))
    for table in scores, times:
        mark = table.__name__
        body = table(stored[mark]) if stored[mark] else "No results are stored."
        marked = f"<!-- {mark} -->\n{body}\n<!-- end -->"
        text = re.sub(f"<!-- {mark} -->.*?<!-- end -->", marked, text, flags=re.DOTALL)
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
