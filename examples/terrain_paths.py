"""Finding the cheapest way across a picture of terrain, with paths as the only labels."""

import haiku as hk
import jax
import jax.numpy as jnp
import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import optax
from scipy import ndimage, sparse

import nge

PIXELS = 6  # Along the side of a tile.
COSTS = np.array([8.0, 1.7, 1.0, 3.3, 5.4])  # Water, sand, grass, forest and rock.
COLOURS = np.array([[3, 5, 8], [8, 7, 5], [4, 6, 3], [3, 5, 3], [5, 5, 5]]) / 10
TEXTURES = np.random.default_rng(0).normal(0, 0.08, (len(COSTS), PIXELS, PIXELS, 1))


def board(side):
    """A move leads to any of the 8 tiles around, and costs what that tile does."""
    moves = nx.strong_product(nx.path_graph(side), nx.path_graph(side))
    return nx.convert_node_labels_to_integers(moves).to_directed()


def terrain(rng, count, side):
    """Pictures, true costs, and the tiles that a cheapest path enters from corner to corner."""
    heights = ndimage.gaussian_filter(rng.normal(size=(count, side, side)), (0, 1, 1), mode="wrap")
    kinds = np.digitize(heights / heights.std(), [-0.85, -0.4, 0.25, 0.85])
    tiles = COLOURS[kinds][..., None, None, :] + TEXTURES[kinds]
    tiles *= rng.uniform(0.8, 1.2, (count, side, side, 1, 1, 1))
    pictures = tiles.swapaxes(2, 3).reshape(count, side * PIXELS, side * PIXELS, 3)
    pictures += rng.normal(0, 0.05, pictures.shape)
    costs, paths = COSTS[kinds].reshape(count, -1), np.zeros((count, side**2), np.float32)
    moves = nx.to_scipy_sparse_array(board(side))
    for cost, path in zip(costs, paths, strict=True):
        _, before = sparse.csgraph.dijkstra(moves * cost, indices=0, return_predecessors=True)
        tile = side**2 - 1
        while tile:
            path[tile], tile = 1, before[tile]
    return pictures.astype(np.float32), costs, paths


def look(pictures):
    """A vector for each tile."""
    hidden = jax.nn.relu(hk.Conv2D(32, PIXELS, stride=PIXELS)(4 * (pictures - 0.5)))
    return jax.nn.relu(hk.Linear(32)(hidden))


@hk.without_apply_rng
@hk.transform
def encoder(pictures):
    """A number for each tile."""
    return hk.Linear(1)(look(pictures)).reshape(len(pictures), -1)


def router(trained, side):
    """A function from the costs of tiles to those that the cheapest path enters."""
    solve = nge.as_function(trained, "bellman_ford", board(side))
    entered = solve.edges[:, 1]

    def route(costs):
        moves = solve(source=0, weight=costs[entered]).path(side**2 - 1)
        return jnp.zeros(side**2).at[entered].add(moves)

    return route


def path_loss(route):
    """optax's Fenchel-Young loss: how much more a path costs than the cheapest, under noise."""

    def loss(numbers, paths, key):
        costs = jnp.exp(numbers + 0.1 * jax.random.normal(key, numbers.shape))
        costs /= (costs * paths).sum(axis=1, keepdims=True)  # Or all costs would shrink to zero.
        best = optax.losses.make_fenchel_young_loss(lambda gain: gain @ route(-gain))
        return best(-costs, paths).mean()

    return loss


def learn(network, loss, pictures, paths, steps, seed=0):
    """Fits a network to a loss on its numbers."""
    optimizer = optax.adam(optax.cosine_decay_schedule(0.01, steps))

    @jax.jit
    def update(params, state, pictures, paths, key):
        gradient = jax.grad(lambda params: loss(network.apply(params, pictures), paths, key))(
            params
        )
        change, state = optimizer.update(gradient, state)
        return optax.apply_updates(params, change), state

    first, *keys = jax.random.split(jax.random.key(seed), 1 + steps)
    params, rng = jax.jit(network.init)(first, pictures[:1]), np.random.default_rng(seed)
    state = optimizer.init(params)
    for key in keys:
        rows = rng.integers(len(paths), size=32)
        params, state = update(params, state, pictures[rows], paths[rows], key)
    return params


def is_optimal(found, costs, paths):
    """True for each path that costs what the label does."""
    return np.isclose((found * costs).sum(axis=1), (paths * costs).sum(axis=1), rtol=1e-6)


if __name__ == "__main__":
    rng, trained = (
        np.random.default_rng(0),
        nge.train(nge.Model("bellman_ford", nge.Tropical()), hunt_nodes=100),
    )
    pictures, _, paths = terrain(rng, 1000, side=12)
    params = learn(encoder, path_loss(router(trained, 12)), pictures, paths, steps=400)

    # The same encoder and rules, on larger maps than they were trained on.
    pictures, costs, paths = terrain(rng, 50, side=20)
    learned = jax.jit(lambda x: jnp.exp(encoder.apply(params, x)))(pictures)
    found = np.asarray(jax.jit(jax.vmap(router(trained, 20)))(learned))
    print(
        f"{is_optimal(found, costs, paths).mean():.0%} of the paths on 20 x 20 tiles are optimal."
    )
    assert is_optimal(found, costs, paths).mean() > 0.7

    figure, panels = plt.subplots(1, 3, figsize=(10, 3.7), layout="constrained")
    shown = [
        ("Pixels, and the path that was found", pictures[0].clip(0, 1), found[0]),
        ("Learned costs", learned[0].reshape(20, 20), found[0]),
        ("True costs, and a cheapest path", costs[0].reshape(20, 20), paths[0]),
    ]
    for panel, (title, image, path) in zip(panels, shown, strict=True):
        panel.imshow(image, "Greys", extent=(-0.5, 19.5, 19.5, -0.5))
        panel.plot(*np.divmod([0, *path.nonzero()[0]], 20)[::-1], "ro", markersize=5)
        panel.set(title=title, xticks=[], yticks=[])
    figure.savefig("terrain_paths.png", dpi=80)
