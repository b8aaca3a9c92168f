"""Scores from real rollouts."""

from nge.evaluation.protocol import evaluate
from nge.evaluation.scores import Scores, format_metric, is_exact
from nge.evaluation.scoring import score

__all__ = ["Scores", "evaluate", "format_metric", "is_exact", "score"]
