"""Learning what each street costs, from nothing but the routes that drivers took."""

import haiku as hk
import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import optax

import nge

SPEEDS = dict(secondary=14.0, tertiary=10.0, residential=6.0)  # In metres a second.


def town(rng, side=12):
    """Crooked blocks, with the attributes that OpenStreetMap gives to streets."""
    streets = nx.grid_2d_graph(side, side)
    for (row, column), node in streets.nodes.items():
        node["x"], node["y"] = 100 * (rng.uniform(-0.3, 0.3, 2) + np.array([column, row]))
    for (a, b), street in streets.edges.items():
        line = a[0] if a[0] == b[0] else a[1] + 2
        street["highway"] = {1: "secondary", 5: "tertiary"}.get(line % 7, "residential")
        street["length"] = np.hypot(*(streets.nodes[a][k] - streets.nodes[b][k] for k in "xy"))
    minor = [ends for ends, each in streets.edges.items() if each["highway"] == "residential"]
    streets.remove_edges_from(ends for ends in minor if rng.random() < 0.15)
    return streets.to_directed()


def describe(streets):
    """Each street's raw features, and the seconds that it takes, which the model never sees."""
    features, seconds = [], []
    for _, end, street in streets.edges(data=True):
        length, kind, exits = float(street["length"]), street["highway"], streets.out_degree(end)
        features.append([np.log(length / 100), exits / 4, *(kind == each for each in SPEEDS)])
        seconds.append(length / SPEEDS.get(kind, 8.0) + 2 * max(exits - 2, 0))
    return np.array(features, np.float32), np.array(seconds)


def drive(streets, seconds, rng, count):
    """Distinct trips as pairs of nodes, and their fastest routes, with a 0 or 1 for each street."""
    index, timed = {node: i for i, node in enumerate(streets)}, nx.DiGraph()
    ends = [(index[a], index[b]) for a, b in streets.edges()]
    for edge in np.argsort(-seconds):  # Of parallel streets, the fastest is added last and stays.
        timed.add_edge(*ends[edge], weight=seconds[edge], edge=edge)
    nodes = sorted(max(nx.strongly_connected_components(timed), key=len))
    trips = rng.choice([(a, b) for a in nodes for b in nodes if a != b], count, replace=False)
    routes = np.zeros((count, len(seconds)), np.float32)
    for route, trip in zip(routes, trips, strict=True):
        _, path = nx.bidirectional_dijkstra(timed, *trip)
        route[[timed.edges[pair]["edge"] for pair in nx.utils.pairwise(path)]] = 1
    return trips, routes


@hk.without_apply_rng
@hk.transform
def costs(features):
    bend = hk.nets.MLP([32, 1], activation=jax.nn.softplus)(features)
    return jnp.exp(hk.Linear(1)(features) + bend)[:, 0]


def learn(solve, features, trips, routes, steps, seed=0):
    """Makes each observed route cost little more than the cheapest, under a little noise."""
    optimizer = optax.adam(optax.cosine_decay_schedule(0.05, steps))

    def loss(params, key):
        pick, shake = jax.random.split(key)
        rows = jax.random.randint(pick, (32,), 0, len(trips))
        noise = jnp.exp(0.02 * jax.random.normal(shake, (32, len(features))))
        weights = noise * costs.apply(params, features)
        least = jax.vmap(lambda trip, w: solve(source=trip[0], weight=w)["distance"][trip[1]])
        driven = (jnp.asarray(routes)[rows] * weights).sum(axis=1)
        return jnp.log(driven / least(jnp.asarray(trips)[rows], weights)).mean()

    @jax.jit
    def update(params, state, key):
        change, state = optimizer.update(jax.grad(loss)(params, key), state)
        return optax.apply_updates(params, change), state

    first, *keys = jax.random.split(jax.random.key(seed), 1 + steps)
    params = jax.jit(costs.init)(first, features)
    state = optimizer.init(params)
    for key in keys:
        params, state = update(params, state, key)
    return costs.apply(params, features)


def predict(solve, weight, trips):
    """The cheapest route for each trip."""
    route = jax.vmap(lambda trip: solve(source=trip[0], weight=weight).path(trip[1]))
    return np.asarray(jax.jit(route)(trips))


def draw(streets, solve, seconds, learned, routes):
    """The town with some routes for one trip, and the learned costs against the true ones."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.6), layout="constrained")
    points = np.array([[float(node[k]) for k in "xy"] for node in streets.nodes.values()])
    kinds = np.array([kind for *_, kind in streets.edges(data="highway")])
    lines = points[solve.edges].transpose(2, 1, 0)
    for kind, speed in SPEEDS.items():
        left.plot(*lines[..., kinds == kind], color="0.8", linewidth=speed**2 / 40)
        scaled = learned[kinds == kind] * seconds.sum() / learned.sum()
        right.plot(seconds[kinds == kind], scaled, ".", label=kind)
    for (label, route), style, width in zip(
        routes.items(), ["C9", "k", "C3--"], [7, 2, 2], strict=True
    ):
        left.plot(*lines[..., route == 1], style, linewidth=width)[0].set_label(label)
    left.set(title="An unseen trip; faster streets are wider", aspect="equal", xticks=[], yticks=[])
    left.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
    right.set(title="Each street", xlabel="True seconds", ylabel="Learned cost, rescaled")
    right.legend()
    return figure


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    streets = town(rng)
    features, seconds = describe(streets)
    trips, routes = drive(streets, seconds, rng, 400)

    trained = nge.train(nge.Model("bellman_ford", nge.Tropical()), hunt_nodes=100)
    solve = nge.as_function(trained, "bellman_ford", streets)
    learned = learn(solve, features, trips[:200], routes[:200], steps=500)

    trips, routes = trips[200:], routes[200:]
    fastest, shortest = (predict(solve, each, trips) for each in (learned, np.exp(features[:, 0])))
    right, by_length = ((each == routes).all(axis=1).mean() for each in (fastest, shortest))
    print(
        f"{right:.1%} of unseen routes are predicted street for street; by length, {by_length:.1%}."
    )
    assert right > 0.9 > by_length

    trip = np.abs(shortest - routes).sum(axis=1).argmax()
    shown = {"Driven": routes[trip], "Predicted": fastest[trip], "Shortest": shortest[trip]}
    draw(streets, solve, seconds, learned, shown).savefig("road_costs.png", dpi=90)
