"""One round of a step: it reads the facts, and decodes every probe."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array

from nge.data import aggregation
from nge.learner import PackedState
from nge.neural.heads import head_for
from nge.neural.relational.columns import Label, finite, side_by_side
from nge.neural.relational.formulas import Formulas, if_in_graph
from nge.neural.relational.layers import Layers, Process
from nge.neural.relational.options import Selection, Sums, copies
from nge.neural.relational.readings import Reading, Readings
from nge.neural.relational.searches import searches
from nge.probes import Location, Probe


class Round:
    """Decodes some probes. `draft` holds the soft predictions of the round before, if any.

    Attributes:
        soft: Logits for a mask or a class, and a `Selection` for anything else.
        state: The likeliest values.
    """

    def __init__(
        self,
        readings: Readings,
        probes: Mapping[str, Probe],
        draft: Mapping[str, Any],
        process: Process,
        processor_width: int,
    ) -> None:
        self._readings, self._graph, self._old = readings, readings.graph, readings.states[0]
        choices = [name for name, probe in probes.items() if is_choice(probe)]
        cursors = [] if readings.algorithm.takes_graph else choices
        self._sums: dict[str, Sums | Formulas] = {name: self._formulas(name) for name in cursors}
        self._read = self._read_places()
        facts = {on: list(each.facts) for on, each in self._read.items()}
        for name, probe in probes.items():
            if probe.holds == "number":
                self._sums[name] = sums = self._sums_of_numbers(name, probe, draft.get(name))
                old = self._old[name][..., None]
                facts[probe.on] += [sums.values < old, sums.values > old]
        self._layers = Layers(readings, facts, process, processor_width)
        self.processed = self._layers.processed

        # A step often acts on what it has just chosen, so the choices are decoded first.
        self.soft: dict[str, Any] = {}
        self.state: PackedState = {}
        self._decode({name: probes[name] for name in choices})
        self._layers.show_choices(list(self.state.values()))
        self._decode({name: probe for name, probe in probes.items() if name not in choices})

    def _read_places(self) -> dict[Location, Reading]:
        readings = self._readings
        proposed = [each.values for each in self._sums.values()]
        read: dict[Location, Reading] = dict(
            graph=readings.at_graphs,
            node=readings.at_nodes(side_by_side(readings.shape("graph"), proposed, jnp.int32)),
            edge=readings.at_edges(),
        )
        return read | {"pair": readings.at_pairs()} if readings.algorithm.has_pairs else read

    def _formulas(self, name: str) -> Formulas:
        """In an array, a cursor may follow from the others by arithmetic."""
        readings = self._readings
        # Its own draft is there to be copied, and as a term would only hide the true formula.
        drafts = [each | {name: readings.ends[:, 0]} for each in readings.states[1:]]
        others = dataclasses.replace(readings, states=[self._old, *drafts]).chosen
        return Formulas.of(name, others, readings.ends)

    def _sums_of_numbers(self, name: str, probe: Any, draft: Selection | None) -> Sums:
        numbers = finite(self._read[probe.on].numbers.in_unit(Label.of(name, probe).unit))
        sums = Sums.of(name, numbers, probe.integer)
        if not draft or not draft.sums:
            return sums
        # A draft that is mostly right leaves this round's own sums too little to learn from.
        return sums._replace(values=jnp.concatenate([sums.values, draft.sums.values], axis=-1))

    def _decode(self, probes: Mapping[str, Any]) -> None:
        for name, probe in probes.items():
            if probe.holds in ("flag", "class"):
                logits = self._layers.logits(probe.on, getattr(probe, "num_classes", 1), name)
                self.soft[name] = logits[..., 0] if probe.holds == "flag" else logits
                head = head_for(probe, self._graph)
                self.state[name] = head.harden(self.soft[name])
            else:
                self.soft[name] = self._select(name, probe)
                self.state[name] = self._valid(probe, self.soft[name])

    def _select(self, name: str, probe: Probe) -> Selection:
        readings, old, sums = self._readings, self._old[name], self._sums.get(name)
        values = [each[name][..., None] for each in readings.states if name in each]
        if probe.holds == "number":
            values.append(self._read[probe.on].numbers.in_unit(Label.of(name, probe).unit))
            values.append(jnp.array([0, jnp.inf, -jnp.inf]))
        if probe.holds == "node":
            values.append(self._read[probe.on].nodes)
        if probe.holds != "number" and probe.on == "graph":
            values.append(jnp.array([-1]))
        options = [copies(side_by_side(old.shape, values, old.dtype))]
        options += searches(name, probe, readings, self._layers)
        size = sum(each.values.shape[-1] for each in options) + (
            sums.values.shape[-1] if sums else 0
        )
        return Selection(self._layers.logits(probe.on, size, name), options, sums, old)

    def _valid(self, probe: Any, selection: Selection) -> Array:
        """The likeliest value. A pointer stays as it was if that is no node that it may name."""
        graph, value = self._graph, selection.likeliest()
        if probe.holds != "node":
            return value
        if probe.on == "graph":
            return if_in_graph(value[:, None], self._readings.ends)[:, 0]
        is_valid = value >= 0
        if probe.to == "neighbour":
            is_sender = aggregation.at_receivers(graph, value) == graph.senders
            is_valid = aggregation.aggregate(graph, is_sender.astype(jnp.int32), "max") > 0
        return jnp.where(is_valid, value, selection.old)


def is_choice(probe: Probe) -> bool:
    """Whether it names one node of the graph."""
    return (probe.holds, probe.on) == ("node", "graph")
