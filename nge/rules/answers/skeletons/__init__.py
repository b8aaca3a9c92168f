"""The skeletons of programs, which are the search's prior. None is there for one task's sake."""

from nge.algorithms import Algorithm
from nge.rules.answers.skeletons import closure, direct, edges, relaxation, scan, walk
from nge.rules.answers.sketches import Sketch
from nge.rules.answers.vocabulary import Vocabulary


def sketches_for(task: Algorithm) -> list[Sketch]:
    """Every sketch that can be written with a task's inputs."""
    skeletons = [direct, relaxation, scan, *([walk, edges, closure] if task.takes_graph else [])]
    found = (each for skeleton in skeletons for each in skeleton.sketches(Vocabulary(task)))
    return [each for each in found if all(hole.options for hole in each.holes)]
