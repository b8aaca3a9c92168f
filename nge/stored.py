"""What a checkpoint holds: a header of plain data, and trees of arrays under flat names."""

import dataclasses
import pathlib
from collections.abc import Mapping
from typing import Any, TypeVar

import jax
import numpy as np

from nge.errors import Error

Tree = TypeVar("Tree")


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """The content of a checkpoint file."""

    path: pathlib.Path
    header: dict[str, Any]
    arrays: Mapping[str, np.ndarray]

    def restore(self, name: str, like: Tree) -> Tree:
        """The saved tree `name`, which must have the structure and shapes of `like`."""

        def saved(path: Any, leaf: Any) -> Any:
            key = _key(name, path)
            array: Any = self.arrays.get(key)
            if array is not None and _is_random_key(leaf):
                array = jax.random.wrap_key_data(array, impl=jax.random.key_impl(leaf))
            elif array is not None and array.dtype == f"V{leaf.dtype.itemsize}":
                array = array.view(leaf.dtype)  # numpy stores a bfloat16 as two bare bytes.
            if array is None or array.shape != leaf.shape:
                raise Error(f"{self.path} does not fit: it has no {key} of shape {leaf.shape}.")
            return array

        return jax.device_put(jax.tree_util.tree_map_with_path(saved, like))


def flatten(trees: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The leaves of some named trees, as `Checkpoint.restore` finds them again."""
    return {
        _key(name, path): np.asarray(jax.random.key_data(leaf) if _is_random_key(leaf) else leaf)
        for name, tree in trees.items()
        for path, leaf in jax.tree_util.tree_leaves_with_path(tree)
    }


def _is_random_key(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _key(name: str, path: Any) -> str:
    return f"{name}/{jax.tree_util.keystr(path, simple=True, separator='/')}"
