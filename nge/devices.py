"""Spreads a batch over devices. Each holds whole graphs, so no message crosses between them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from nge.data import Problem
from nge.errors import Error

AXIS = "devices"
Tree = TypeVar("Tree")

_SPREAD, _REPLICATED = PartitionSpec(AXIS), PartitionSpec()


class Devices:
    """Some devices, of this host or of all. On several, every array gains an axis for them."""

    def __init__(self, devices: Sequence[Any]) -> None:
        self._mesh = Mesh(np.array(devices), (AXIS,), axis_types=(jax.sharding.AxisType.Auto,))
        self.own = [
            i for i, each in enumerate(devices) if each.process_index == jax.process_index()
        ]
        """The positions of this host's devices."""

    def __len__(self) -> int:
        return self._mesh.size

    def put(self, shares: Sequence[Tree]) -> Tree:
        """Places a share, all of one shape, on each of this host's devices."""
        if len(self) == 1:
            return jax.device_put(shares[0])
        return self._place(jax.tree.map(lambda *each: np.stack(each), *shares), _SPREAD)

    def get(self, tree: Tree) -> list[Tree]:
        """Each device's share, as numpy arrays. All the devices must be this host's."""
        arrays = jax.tree.map(np.asarray, tree)
        if len(self) == 1:
            return [arrays]
        return [jax.tree.map(lambda each, at=at: each[at], arrays) for at in self.own]

    def replicate(self, tree: Tree) -> Tree:
        """Places a copy on each device."""
        if len(self) == 1:
            return jax.device_put(tree)
        return self._place(jax.device_get(tree), _REPLICATED)

    def _place(self, tree: Tree, spec: PartitionSpec) -> Tree:
        return jax.make_array_from_process_local_data(NamedSharding(self._mesh, spec), tree)


def check_back_end() -> None:
    """Starts JAX, or says why the hardware that it was asked for is not to be had."""
    try:
        jax.devices()
    except (RuntimeError, AssertionError) as error:  # JAX asserts when it has skipped every one.
        cause = str(error).partition("\n")[0] or "it found no device that JAX_PLATFORMS names"
        raise Error(f"JAX cannot start: {cause}. To use the CPU, set JAX_PLATFORMS=cpu.") from error


def is_spread(problem: Problem) -> bool:
    """Whether `Devices.put` has given a problem an axis for devices."""
    return problem.max_steps.ndim == 2


def on_each_device(
    function: Callable[[Any, Any], Any], common: Any, spread: Any, *, summed: bool = False
) -> Any:
    """Inside `jit`, calls `function(common, share)` on each device that `spread` lies on.

    Args:
        summed: The function gives the same result on every device, so that one stands for all.
    """

    def on_one(common: Any, share: Any) -> Any:
        result = function(common, jax.tree.map(lambda each: each[0], share))
        return result if summed else jax.tree.map(lambda each: each[None], result)

    return jax.shard_map(
        on_one,
        mesh=jax.typeof(jax.tree.leaves(spread)[0]).sharding.mesh,
        in_specs=(_REPLICATED, _SPREAD),
        out_specs=_REPLICATED if summed else _SPREAD,
        check_vma=False,
    )(common, spread)
