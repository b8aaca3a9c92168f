"""The processors that come with nge."""

from typing import Any

from nge.data import aggregation
from nge.errors import Error
from nge.learner import LEARNERS
from nge.lookup import find, lookup
from nge.neural.processors.gat import GAT, GATFull
from nge.neural.processors.lstm import LSTM
from nge.neural.processors.mpnn import MPNN
from nge.neural.processors.protocol import Processed, Processor
from nge.neural.processors.triplet import TripletGMPNN

__all__ = [
    "GAT",
    "LSTM",
    "MPNN",
    "NEURAL",
    "GATFull",
    "Processed",
    "Processor",
    "TripletGMPNN",
    "aggregation",
    "from_name",
]

NEURAL: dict[str, type] = dict(
    mpnn=MPNN, gat=GAT, gat_full=GATFull, lstm=LSTM, triplet_gmpnn=TripletGMPNN
)

_NAMES = NEURAL | dict(tropical=LEARNERS["rules"])


def from_name(name: str) -> type:
    """Finds what `Model` takes as a processor: `mpnn`, `tropical` or `my_module:MyProcessor`."""
    found = lookup("processor", name, _NAMES)
    if name == "tropical":
        return find(found)
    if not isinstance(found, type):
        raise Error(f"{name} is not a processor class.")
    return found


def __getattr__(name: str) -> Any:
    """`BUILT_IN` has every class by name. It is made at first use, as it imports the rules."""
    if name != "BUILT_IN":
        raise AttributeError(name)
    return {each: from_name(each) for each in _NAMES}
