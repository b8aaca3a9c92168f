"""Passes Python values among the processes of one `jax.distributed` job."""

import pickle
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from nge.errors import Error

Value = TypeVar("Value")


def gather(value: Value) -> list[Value]:
    """Every host's value. Every host must call this."""
    if jax.process_count() == 1:
        return [value]
    data = pickle.dumps(value)
    longest = multihost_utils.process_allgather(np.int32(len(data))).max()
    padded = np.frombuffer(data.ljust(longest), np.uint8)  # Pickle ignores what follows its end.
    return [pickle.loads(each.tobytes()) for each in multihost_utils.process_allgather(padded)]


def on_first(action: Callable[[], Value]) -> Value:
    """Acts on the first host alone. All get its result or its error, so that none waits in vain."""
    result: Any = None
    error = None
    if jax.process_index() == 0:
        try:
            result = action()
        except (Error, OSError) as caught:
            error = caught
    result, error = gather((result, error))[0]
    if error:
        raise error
    return result
