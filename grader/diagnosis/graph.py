"""The tape's nodes as a graph: what each tensor came from, and what was made of it."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from grader.diagnosis.steps import Floats
from grader.formats.tape import NOWHERE, Backward, Node, Tape

DRAWS = {"normal_", "randn", "randn_like", "normal"}
_MOST_PARENTS = 32
_MOST_VISITS = 10**7  # so that a reading ends soon, whatever the tape


def floats(data: bytes) -> Floats:
    return np.frombuffer(data, np.float32).astype(np.float64)


class Graph:
    def __init__(self, tape: Tape) -> None:
        self.nodes, self._visits = tape.nodes, 0
        self.children: list[list[int]] = [[] for _ in tape.nodes]
        for number, node in enumerate(tape.nodes):
            for parent in node.parents:
                self.children[parent].append(number)

    def __getitem__(self, node: int) -> Node:
        return self.nodes[node]

    def values(self, node: int) -> Floats:
        return floats(self.nodes[node].data)

    def size(self, node: int) -> int:
        return math.prod(self.nodes[node].shape)

    def ancestors(self, node: int, past_networks: bool = True) -> list[int]:
        """In the order in which they were made. Unless `past_networks`, the way back stops at a network's output.

        It always stops where a whole rollout's steps were put together.
        """

        def parents(each: int) -> Iterable[int]:
            goes_on = past_networks or each == node or self.nodes[each].head == NOWHERE
            return self.nodes[each].parents if goes_on and len(self.nodes[each].parents) <= _MOST_PARENTS else ()

        return self._reach([node], parents)

    def descendants(self, *nodes: int) -> list[int]:
        """What was made from these, up to the next network."""
        return self._reach(nodes, lambda each: (one for one in self.children[each] if not self.nodes[one].layers))

    def with_gradient(self, backward: Backward, nodes: Iterable[int]) -> Iterator[tuple[int, Floats]]:
        for node in nodes:
            if node in backward.gradients and (gradient := floats(backward.gradients[node])).any():
                yield node, gradient

    def _reach(self, starts: Iterable[int], neighbours: Callable[[int], Iterable[int]]) -> list[int]:
        found: set[int] = set()
        waiting = list(starts)
        while waiting:
            for neighbour in neighbours(waiting.pop()):
                if neighbour not in found:
                    found.add(neighbour)
                    waiting.append(neighbour)
        self._visits += len(found)
        if self._visits > _MOST_VISITS:
            raise TimeoutError
        return sorted(found)
