"""A user's graph in, labelled results out."""

from nge.execution.checks import CheckedRun, Verdict, check
from nge.execution.replays import Replay, replay
from nge.execution.run import Run, execute, execute_many

__all__ = ["CheckedRun", "Replay", "Run", "Verdict", "check", "execute", "execute_many", "replay"]
