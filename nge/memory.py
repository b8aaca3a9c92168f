"""How much memory this process may use."""

import contextlib
import functools
import pathlib

import psutil

_OWN_CGROUPS = pathlib.Path("/proc/self/cgroup")
_CGROUPS = pathlib.Path("/sys/fs/cgroup")


@functools.cache
def memory_limit() -> int:
    """The machine's bytes, or fewer if a container limits them."""
    return min([psutil.virtual_memory().total, *_container_limits()])


def _container_limits() -> list[int]:
    """The memory limits of this process's control groups and of those above, in both versions."""
    limits = []
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, path = line.split(":", 2)
        name = "memory.limit_in_bytes" if controller else "memory.max"
        group = pathlib.Path(path.lstrip("/"))
        for folder in group, *group.parents:
            with contextlib.suppress(OSError, ValueError):  # No such file, or "max".
                limits.append(int((_CGROUPS / controller / folder / name).read_text()))
    return limits
