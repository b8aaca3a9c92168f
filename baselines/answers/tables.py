"""Writes the tables of docs/answers.md from the stored results.

It does not need dm-clrs: python -m baselines.answers.tables
"""

import re
from collections.abc import Iterator

from tabulate import tabulate

from baselines import ROOT, pages
from baselines.stored import Row, load, select
from nge.evaluation import format_metric

RESULTS = ROOT / "answers" / "results.json"
PAGE = pages.DOCS / "answers.md"


def protocol(rows: list[Row]) -> str:
    """Each of CLRS's algorithms."""
    lines, exact = [], 0
    for name, runs in _by_task(rows):
        exact += all(run["score"] == run["stopped"] == 1 for run in runs)
        scores = ", ".join(_percent(run["score"]) for run in runs)
        lines.append([name, _verdicts(runs), scores, _seconds(runs), _large(runs)])
    headers = ["Algorithm", "It says", "Score, each seed", "Seconds", "Exact when large"]
    return f"It scores 100% with every seed on {exact} of the {len(lines)}.\n\n" + _table(
        lines, headers
    )


def controls(rows: list[Row]) -> str:
    """What it finds when the answers are not the task's."""
    lines = [
        [name, run["answers"], _verdicts([run]), _percent(run["own"]), _percent(run["other"])]
        for name, runs in _by_task(rows)
        for run in runs
    ]
    headers = ["Inputs of", "Answers", "It says", "Score on the task", "On the other"]
    return _table(lines, headers)


def unshipped(rows: list[Row]) -> str:
    """The problems that networkx solves."""
    lines = [
        [name, _verdicts(runs), _seconds(runs), _large(runs), ", ".join(runs[0]["excluded"])]
        for name, runs in _by_task(rows)
    ]
    found = sum(all(run["verdict"] == "fits" for run in runs) for _, runs in _by_task(rows))
    headers = ["Problem", "It says", "Seconds", "Exact when large", "It refuses"]
    return f"It finds {found} of the {len(lines)}.\n\n" + _table(lines, headers)


def network(rows: list[Row]) -> str:
    """The network without hints."""
    lines = [
        [
            name,
            ", ".join(_percent(run["score"]) for run in runs),
            _percent(sum(run["score"] for run in runs) / len(runs)),
            _percent(sum(run["stopped"] for run in runs) / len(runs)),
            _seconds(runs),
        ]
        for name, runs in _by_task(rows)
    ]
    return _table(lines, ["Algorithm", "Score, each seed", "Mean", "Stopped", "Seconds"])


def page() -> str:
    """The page, with each table after its mark."""
    text, rows = PAGE.read_text(encoding="utf-8"), load(RESULTS)
    for table in protocol, controls, unshipped, network:
        mark = f"<!-- {table.__name__} -->"
        body = table(select(rows, table=table.__name__))
        text = re.sub(f"(?s){mark}.*?<!-- end -->", f"{mark}\n{body}\n<!-- end -->", text)
    return text


def verdict(failure: str, caveats: tuple[str, ...]) -> str:
    """A few words for what the learner said."""
    if "several programs" in failure:
        return "several fit"
    if failure:
        return "out of time" if "search_seconds" in failure else "none fits"
    return "fits; so do longer ones" if "several programs" in "".join(caveats) else "fits"


def _by_task(rows: list[Row]) -> Iterator[tuple[str, list[Row]]]:
    for name in dict.fromkeys(row["task"] for row in rows):
        yield f"`{name}`", sorted(select(rows, task=name), key=lambda run: run["seed"])


def _verdicts(runs: list[Row]) -> str:
    return " / ".join(dict.fromkeys(run["verdict"] for run in runs))


def _seconds(runs: list[Row]) -> str:
    return f"{max(run['seconds'] for run in runs):.1f}"


def _large(runs: list[Row]) -> str:
    runs = [run for run in runs if "large_nodes" in run]
    right, total = (sum(run[key] for run in runs) for key in ("large_right", "large_inputs"))
    return f"{right} of {total} at {runs[0]['large_nodes']:,}" if runs else ""


def _percent(share: float | None) -> str:
    return "" if share is None else format_metric("score", share).removesuffix("%")


def _table(lines: list[list[str]], headers: list[str]) -> str:
    return str(tabulate(lines, headers, "github", disable_numparse=True))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
