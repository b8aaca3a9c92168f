"""Learns paths from pixels as the tutorial does, and with the same encoder but no executor.

python -m baselines.end_to_end.terrain
"""

import functools
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy import ndimage

import nge
from baselines.end_to_end.results import SEEDS, publish, rows_by_seed
from baselines.timing import Stopwatch
from examples import terrain_paths

SIDES, MAPS, TEST_MAPS, STEPS = (12, 30), 10_000, 500, 3000


@hk.without_apply_rng
@hk.transform
def with_context(pictures: Any) -> Any:
    """The encoder's layers, then enough convolutions for each tile to see most of a small map."""
    hidden = terrain_paths.look(pictures)
    position = jnp.stack(np.meshgrid(*[np.linspace(-1, 1, hidden.shape[1])] * 2), -1, dtype="f4")
    hidden += hk.Linear(32)(position)
    for rate in (1, 2, 3, 2, 1, 1):
        hidden += hk.Conv2D(32, 3, rate=rate)(jax.nn.relu(hidden)) / 2
    return hk.Linear(1)(hidden).reshape(len(pictures), -1)


def tile_loss(logits: Any, paths: Any, key: Any) -> Any:
    """Each tile is classified as on the path or off it."""
    return optax.sigmoid_binary_cross_entropy(logits, paths).mean()


def joins_the_corners(tiles: np.ndarray, side: int) -> bool:
    """Whether some tiles, with the first, hold a path to the last."""
    marked = np.append(1, tiles[1:]).reshape(side, side)
    parts, _ = ndimage.label(marked, np.ones((3, 3)))
    return bool(parts[0, 0] == parts[-1, -1])


def measure(trained: nge.Trained, seed: int) -> dict[str, dict[str, float]]:
    """For each model, the time that it trained for and its share of optimal paths."""
    rng, encoder = np.random.default_rng(seed), terrain_paths.encoder
    pictures, _, paths = terrain_paths.terrain(rng, MAPS, SIDES[0])
    tests = {side: terrain_paths.terrain(rng, TEST_MAPS, side) for side in SIDES}
    router, found = functools.partial(terrain_paths.router, trained), {}
    models = {
        "The encoder, then rules": (encoder, terrain_paths.path_loss(router(SIDES[0]))),
        "The encoder alone": (encoder, tile_loss),
        "The encoder, then 6 convolutions": (with_context, tile_loss),
    }
    for title, (network, loss) in models.items():
        watch = Stopwatch()
        params = terrain_paths.learn(network, loss, pictures, paths, STEPS, seed)
        jax.block_until_ready(params)
        found[title] = {"CPU seconds": watch.cpu_seconds}
        for side, (unseen, *truth) in tests.items():
            numbers = jax.jit(network.apply)(params, unseen)
            tiles = numbers > 0 if loss is tile_loss else jax.vmap(router(side))(jnp.exp(numbers))
            tiles = np.asarray(tiles)
            right = terrain_paths.is_optimal(tiles, *truth) & [
                joins_the_corners(x, side) for x in tiles
            ]
            found[title][f"Optimal at {side} x {side}, %"] = 100 * right.mean()
        print(seed, title, found[title], flush=True)
    return found


def main() -> None:
    """Stores the figures, and writes their table."""
    trained = nge.train(nge.Model("bellman_ford", nge.Tropical()))
    runs = [measure(trained, seed) for seed in SEEDS]
    publish("terrain", rows_by_seed("Model", runs))


if __name__ == "__main__":
    main()
