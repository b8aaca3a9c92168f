"""Times large graphs: rules beside scipy and other libraries, and a network beside batched steps.

python -m baselines.large_graphs --write roads.gr ...
"""

import argparse
import concurrent.futures
import functools
import json
import multiprocessing
import pathlib
import re
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

import nge
from baselines import pages
from baselines.generators import generator_seconds
from baselines.large_graphs import network, peers
from baselines.speed.worker import peak_gigabytes
from baselines.stored import Row
from baselines.timing import timed
from nge.algorithms.definition import Steps

RESULTS = pathlib.Path(__file__).with_name("results.json")
PAGE = pages.DOCS / "large_graphs.md"
NUM_SOURCES = 64
_NETWORK = "network "


@nge.algorithm(
    inputs=dict(source=nge.OneNode(), weight=nge.Scalar(on="edge")),
    hints=dict(chance=nge.Scalar()),
    outputs=["chance"],
)
def most_reliable(graph: nge.Graph, source: int, weight: np.ndarray) -> Steps:
    """A task that the library does not know: the greatest product of weights along a path."""
    chance = 1.0 * (np.arange(graph.num_nodes) == source)
    while True:
        yield dict(chance=chance)
        offer, _ = graph.max_incoming(chance[graph.senders] * weight)
        if not (offer > chance).any():
            return
        chance = np.maximum(chance, offer)


def generated(shape: str, num_nodes: int) -> Any:
    """An undirected graph with random weights. The random one has about 8 arcs a node."""
    rng, nodes = np.random.default_rng(0), np.arange(num_nodes, dtype=np.int32)
    if shape == "Random":
        ends = rng.integers(0, num_nodes, (2, 4 * num_nodes), np.int32)
    else:
        side = round(num_nodes**0.5) if shape == "Grid" else num_nodes
        across, down = nodes[:-1][nodes[1:] % side > 0], nodes[:-side]
        ends = np.array([np.r_[across, down], np.r_[across + 1, down + side]])
    ends = np.unique(np.sort(ends[:, ends[0] != ends[1]], axis=0).T @ [num_nodes, 1])
    places = (each.astype(np.int32) for each in np.divmod(ends, num_nodes))
    upper = sparse.csr_array((rng.uniform(0.2, 1, len(ends)), tuple(places)), (num_nodes,) * 2)
    return upper + upper.T


def roads(path: pathlib.Path) -> Any:
    """A file's graph with every road open both ways, and its weights scaled to at most 1."""
    read = nge.read_graph(path, directed=False)
    graph, name = read.graph, read.default_weight("weight")
    listed = read.numbers("edge", name, read.attribute("edge", name)) if name else None
    weights = 1.0 * (graph.origins >= 0) if listed is None else graph.align(listed)
    order = np.lexsort((weights, graph.senders, graph.receivers))
    _, firsts = np.unique((graph.receivers * graph.num_nodes + graph.senders)[order], True)
    kept = order[firsts][weights[order[firsts]] > 0]  # The best of parallel edges.
    ends = tuple(each[kept].astype(np.int32) for each in (graph.senders, graph.receivers))
    return sparse.csr_array((weights[kept] / weights.max(), ends), (graph.num_nodes,) * 2)


def one_source(folder: pathlib.Path, file: pathlib.Path, task: str) -> Row:
    """The first call of `execute` in a process and a later one, and then scipy."""
    trained, matrix = nge.load(folder / task), sparse.load_npz(file)
    execute = functools.partial(nge.execute, trained, task, matrix, source=0)
    first = timed(execute)[1]
    (run, later), gigabytes = peers.best_time(execute), peak_gigabytes()
    routine, agrees = peers.SCIPY[task]
    truth, scipy = peers.best_time(functools.partial(routine, matrix))
    is_right = bool(run.halted and agrees(matrix, run.arrays, truth))
    return dict(first=first, later=later, scipy=scipy, gigabytes=gigabytes, right=is_right)


def many_sources(folder: pathlib.Path, file: pathlib.Path) -> Row:
    """Dijkstra from many sources, once it has been compiled."""
    trained, matrix = nge.load(folder / "dijkstra"), sparse.load_npz(file)
    sources = np.linspace(0, matrix.shape[0] - 1, NUM_SOURCES).astype(int)
    nge.execute(trained, "dijkstra", matrix, source=0)
    each = [dict(source=source) for source in sources]
    runs, ours = timed(nge.execute_many, trained, "dijkstra", matrix, each)
    (truth, _), scipy = timed(csgraph.dijkstra, matrix, indices=sources, return_predecessors=True)
    is_right = all(map(np.array_equal, (run.arrays["distance"] for run in runs), truth))
    return dict(later=ours, scipy=scipy, right=is_right)


def beside_generator(folder: pathlib.Path, file: pathlib.Path, name: str) -> Row:
    """A first call, and the generator's time as its first steps foretell it."""
    own = [most_reliable] * (name == most_reliable.name)
    trained, matrix = nge.load(folder / name, algorithms=own), sparse.load_npz(file)
    run, first = timed(nge.execute, trained, name, matrix, source=0)
    graph, weight = run.graph.graph, run.graph.attribute("edge", "weight")
    instance = nge.Instance(
        trained.model.task(name), graph, dict(source=0, weight=graph.align(weight))
    )
    return dict(
        first=first, steps=run.num_steps, generator=generator_seconds(instance, run.num_steps)
    )


def _works(
    graphs: dict[str, Any], largest: str, run: pathlib.Path | None
) -> Iterator[tuple[str, str, Callable[..., Row]]]:
    """Each row's graph and name, and the function of a folder and a file that measures it."""
    for graph in graphs:
        for task in ["dijkstra"] if graph == largest else peers.SCIPY:
            yield graph, task, functools.partial(one_source, task=task)
        if graph == largest:
            continue
        yield graph, "peers", _peers
        if graph.startswith("Grid"):
            yield graph, "sources", many_sources
        for name in [] if graph.startswith("Random") else ["widest_path", most_reliable.name]:
            yield graph, name, functools.partial(beside_generator, name=name)
        if run and graph.startswith(("Grid", "Roads")):
            for name in network.TASKS:
                yield graph, _NETWORK + name, functools.partial(_network, run, name)


def _network(checkpoint: pathlib.Path, name: str, folder: pathlib.Path, file: pathlib.Path) -> Row:
    return network.measure(checkpoint, file, name)


def _peers(folder: pathlib.Path, file: pathlib.Path) -> Row:
    return peers.fastest(sparse.load_npz(file))


def _save(file: pathlib.Path, make: Callable[..., Any], *arguments: Any) -> None:
    sparse.save_npz(file, make(*arguments), compressed=False)


def _train(folder: pathlib.Path) -> None:
    for task in [*peers.SCIPY, "widest_path", most_reliable]:
        model = nge.Model(task, nge.Tropical())  # type: ignore[arg-type]
        nge.train(model, checkpoint_path=folder / model.algorithms[0].name, verbose=False)


def _alone(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a function in a new process, which has compiled nothing and has its own peak memory."""
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def show(results: dict[str, dict[str, Row]], write: bool) -> None:
    """Prints the tables of the page."""
    one, many, own, networks = [], [], [], []
    for graph, rows in results.items():
        for name, row in rows.items():
            if name in peers.SCIPY:
                peer, seconds = rows.get("peers", {}).get(name, ("", ""))
                other = peer and f"{seconds:.2g} ({peer})"
                times = row["later"], row["scipy"], row["later"] / row["scipy"], other
                one.append([graph, name, *times, row["first"], row["gigabytes"], row["right"]])
            elif name == "sources":
                times = row["later"], row["scipy"], row["later"] / row["scipy"], row["right"]
                many.append([graph, *times])
            elif name.startswith(_NETWORK):
                times = row["later"], row["batched"], row["batched"] / row["later"], row["first"]
                same = f"{row['same']}, at step {row['compared']:,}"
                networks.append([graph, name.removeprefix(_NETWORK), row["steps"], *times, same])
            elif name != "peers":
                times = (
                    row["steps"],
                    row["first"],
                    row["generator"],
                    row["generator"] / row["first"],
                )
                own.append([graph, name, *times])
    ours, table = (
        ["nge", "scipy", "nge / scipy"],
        functools.partial(pages.show, write=write, page=PAGE),
    )
    table("one", one, ["Graph", "Task", *ours, "Fastest other", "First call", "Peak GB", "Agrees"])
    table("many", many, ["Graph", *ours, "Agrees"])
    table("own", own, ["Graph", "Task", "Steps", "First call", "Generator", "Times as fast"])
    headers = ["Steps", "Patches", "Batched", "Times as fast", "First call", "Same state"]
    table("network", networks, ["Graph", "Task", *headers])


def main() -> None:
    """Measures the rows that are not stored yet, and stores each at once."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roads", nargs="*", type=pathlib.Path, help="files of road networks")
    parser.add_argument("--nodes", type=int, default=1_000_000, help="of the generated graphs")
    parser.add_argument("--results", type=pathlib.Path, default=RESULTS, help="the stored rows")
    parser.add_argument("--network", type=pathlib.Path, help="a run of bfs and bellman_ford")
    parser.add_argument("--again", help="a pattern of stored rows to rerun, such as 'Grid.* dfs'")
    parser.add_argument("--write", action="store_true", help=f"update docs/{PAGE.name}")
    given = parser.parse_args()
    sizes = [(shape, given.nodes) for shape in ("Grid", "Random", "Path")]
    graphs: dict[str, Any] = {f"{shape}, {n:,} nodes": (generated, shape, n) for shape, n in sizes}
    graphs |= {f"Roads, {path.name.split('.')[0]}": (roads, path) for path in given.roads}
    graphs[largest := f"Path, {10 * given.nodes:,} nodes"] = generated, "Path", 10 * given.nodes
    results = json.loads(given.results.read_text()) if given.results.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        folder, saved = pathlib.Path(scratch), None
        for graph, name, measure in _works(graphs, largest, given.network):
            is_asked_for = given.again and re.search(given.again, f"{graph} {name}")
            if name in results.setdefault(graph, {}) and not is_asked_for:
                continue
            if not name.startswith(_NETWORK) and not (folder / "bfs").exists():
                _alone(_train, folder)
            if saved != graph:
                _alone(_save, folder / "matrix.npz", *graphs[saved := graph])
            results[graph][name] = row = _alone(measure, folder, folder / "matrix.npz")
            given.results.write_text(json.dumps(results, indent=1) + "\n")
            print(graph, name, row, flush=True)
    show(results, given.write)
