"""Each call of a network: which states it was shown, with which actions, and what it said.

A *head* is one output of one network. A critic with two outputs has two, and so has an actor with a mean and a spread.
"""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from grader.diagnosis.graph import Graph
from grader.diagnosis.states import Input, States
from grader.diagnosis.steps import NONE, Floats, Ints, Steps
from grader.formats.tape import NOWHERE, Tape

_MOST_REPEATS = 64


@dataclass(eq=False)
class NetworkCall:
    node: int
    head: int
    time: int
    place: int
    states: Ints
    outputs: Floats  # a row for each state
    actions: Floats | None  # for a critic that is given them
    weights: frozenset[int]  # of the layers on its way
    own_weights: frozenset[int]  # of its last layer
    is_as_observed: bool  # its inputs are the observations themselves, and not scaled
    is_part: bool = False  # of a dueling network's output

    @property
    def rows(self) -> int:
        return len(self.states)

    @property
    def repeats(self) -> Ints:
        """For each row, how many earlier rows have its state. A batch may hold a step twice."""
        order = np.argsort(self.states, kind="stable")
        ordered, repeats = self.states[order], np.empty(self.rows, np.int64)
        repeats[order] = np.arange(self.rows) - np.searchsorted(ordered, ordered)
        return np.minimum(repeats, _MOST_REPEATS - 1)


class NetworkCalls:
    def __init__(self, tape: Tape, graph: Graph, steps: Steps) -> None:
        self._tape, self._graph = tape, graph
        self._size, self._action_size = tape.worlds[0].observation_size, len(tape.worlds[0].action_low)
        heads = [number for number, node in enumerate(tape.nodes) if node.op == "layer" and graph.size(number)]
        inputs = {head: self._input_of(head) for head in heads}
        shown = {found[0]: found[1] for found in inputs.values() if found}
        self.states = States(tape, steps, sorted(shown.values(), key=lambda each: each.time))
        identified = {node: self.states.of(given) for node, given in shown.items()}
        self.by_node: dict[int, NetworkCall] = {}
        for number, node in enumerate(tape.nodes):
            if found := inputs.get(number):
                self._add(number, identified[found[0]], found[2], self.states.is_as_observed(found[1]))
            elif node.op == "network":
                self._add_combined(number)
        self.by_head: dict[int, list[NetworkCall]] = defaultdict(list)
        for call in self.by_node.values():
            if not call.is_part:
                self.by_head[call.head].append(call)
        self._join_replaced_heads()

    def _join_replaced_heads(self) -> None:
        """A target network that is replaced by a new copy now and then counts as one head."""
        trained = {weight for step in self._tape.optimiser_steps for weight in step.applied}
        earlier: list[list[NetworkCall]] = []
        for head, calls in list(self.by_head.items()):
            if not calls[0].weights.isdisjoint(trained):
                continue
            retired = (each for each in earlier if each[-1].time < calls[0].time)
            if replaced := next(
                (each for each in retired if self.shapes_of(each[0]) == self.shapes_of(calls[0])), None
            ):
                for call in calls:
                    call.head = replaced[0].head
                replaced += self.by_head.pop(head)
            else:
                earlier.append(calls)

    def shapes_of(self, call: NetworkCall) -> list[tuple[int, ...]]:
        """A network and its copy have the same."""
        return sorted(self._tape.weights[weight].shape for weight in call.weights)

    def _input_of(self, head: int) -> tuple[int, Input, Floats | None] | None:
        """The node that holds the states, its rows, and the actions that came with them."""
        node = self._graph[head]
        count = self._graph.size(head) // node.shape[-1]
        blocks = {
            parent: np.frombuffer(self._graph[parent].data, np.float32).reshape(count, -1)
            for parent in node.parents
            if self._graph.size(parent) and self._graph.size(parent) % count == 0
        }
        if not blocks:
            return None
        source = max(blocks, key=lambda parent: blocks[parent].shape[1])
        rows = blocks.pop(source)
        actions = next((block for block in blocks.values() if block.shape[1] == self._action_size), None)
        if self._action_size and rows.shape[1] == self._size + self._action_size:
            first = self._graph[source].parents[:1]
            if first and self._graph.size(first[0]) == count * self._action_size != count * self._size:
                actions, rows = rows[:, : self._action_size], rows[:, self._action_size :]
            else:
                rows, actions = rows[:, : self._size], rows[:, self._size :]
        return source, Input(self._graph[source].time, rows), None if actions is None else actions.astype(np.float64)

    def _add(self, number: int, states: Ints, actions: Floats | None, is_as_observed: bool) -> None:
        node = self._graph[number]
        weights = frozenset(weight for layer in node.layers for weight in self._tape.layers[layer].weights)
        own = frozenset(self._tape.layers[node.layers[-1]].weights)
        outputs = self._graph.values(number).reshape(len(states), -1)
        self.by_node[number] = NetworkCall(
            number, node.head, node.time, node.place, states, outputs, actions, weights, own, is_as_observed
        )

    def _add_combined(self, number: int) -> None:
        node, parts = self._graph[number], self.behind(number)
        if len({part.head for part in parts}) > 1 and self._graph.size(number) == parts[0].rows * node.shape[-1]:
            for part in parts:
                part.is_part = True
            weights = frozenset().union(*(part.weights for part in parts))
            own = frozenset().union(*(part.own_weights for part in parts))
            outputs = self._graph.values(number).reshape(parts[0].rows, -1)
            call = NetworkCall(
                number,
                node.head,
                node.time,
                node.place,
                parts[0].states,
                outputs,
                None,
                weights,
                own,
                parts[0].is_as_observed,
            )
            self.by_node[number] = call

    def behind(self, node: int) -> list[NetworkCall]:
        """The calls whose outputs this node was made from, with no other network between."""
        earlier = self._graph.ancestors(node, past_networks=False)
        return [self.by_node[each] for each in earlier if self._graph[each].head != NOWHERE and each in self.by_node]

    def just_before(self, call: NetworkCall) -> list[NetworkCall]:
        """Of each head that takes no actions, the last earlier call, if that was on the same states."""
        heads = (calls for calls in self.by_head.values() if calls[0].actions is None)
        latest = (calls[bisect.bisect(calls, call.time, key=lambda each: each.time) - 1] for calls in heads)
        return [each for each in latest if each.time < call.time and np.array_equal(each.states, call.states)]


class HeadOutputs:
    """What some calls of one head said, to be looked up by state and time."""

    def __init__(self, calls: Sequence[NetworkCall]) -> None:
        self.calls = list(calls)
        self.head, self.weights = calls[0].head, calls[0].weights
        self._has_actions = calls[0].actions is not None
        states = np.concatenate([call.states for call in calls])
        repeats = np.concatenate([call.repeats for call in calls]) if self._has_actions else 0
        times = np.concatenate([np.full(call.rows, call.time) for call in calls])
        self._keys = np.append(states * _MOST_REPEATS + repeats, np.iinfo(np.int64).min)
        self._order = np.argsort((self._keys[:-1] << 32) + times, kind="stable")
        self._sorted = ((self._keys[:-1] << 32) + times)[self._order]
        # Each of these has a last entry for "never said".
        self.outputs = np.concatenate([*(call.outputs for call in calls), np.nan * calls[0].outputs[:1]])
        self.call = np.append(np.repeat(np.arange(len(calls)), [call.rows for call in calls]), NONE)

    def latest(self, states: Ints, times: Ints, repeats: Ints | int = 0) -> Ints:
        """For each state, the entry of the last answer before its time."""
        keys = states * _MOST_REPEATS + (repeats if self._has_actions else 0)
        position = np.searchsorted(self._sorted, (keys << 32) + np.minimum(times, 2**31)) - 1
        entries = self._order[np.maximum(position, 0)]
        return np.where((position >= 0) & (states >= 0) & (self._keys[entries] == keys), entries, NONE)

    def calls_of(self, entries: Ints) -> list[NetworkCall]:
        return [self.calls[index] for index in np.unique(self.call[entries[entries != NONE]])]
