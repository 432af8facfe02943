"""Finds the node at which two engines part.

To make every tensor an output would stop every fusion, and so might hide the fault. Instead the
graph is cut after one node, with only what crosses the cut as its outputs, and the place of the cut
is found by bisection.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from redshank import _core
from redshank._cli.model import Model

# The relative error of each of a model's outputs, by name.
Compare = Callable[[Model], dict[str, float]]


@dataclass(frozen=True)
class Node:
    op_type: str
    name: str
    inputs: list[str]
    outputs: list[str]


@dataclass(frozen=True)
class Divergence:
    op_type: str
    node: str
    tensor: str
    error: float


def find_divergence(
    model: Model, compare: Compare, tolerance: float, report: Callable[[str], None]
) -> Divergence | None:
    """A node before which the engines agree, and after which they do not."""
    # In a rewritten file every tensor has a name of its own, even those within functions.
    with model.rewritten(optimize=False) as path:
        survey = _core.survey(path, {})
        outputs = [name for name, *_ in survey["outputs"]]
        nodes = _needed_for(outputs, [Node(*node) for node in survey["nodes"]])

        @cache
        def worst_after(index: int) -> tuple[float, str]:
            report(f"Comparing after node {index + 1} of {len(nodes)}")
            errors = compare(Model(path).giving(_crossing(nodes, index, outputs)))
            return max((error, name) for name, error in errors.items())

        first = bisect_left(range(len(nodes)), True, key=lambda i: worst_after(i)[0] > tolerance)
        if first == len(nodes):
            return None
        error, tensor = worst_after(first)
        return Divergence(nodes[first].op_type, nodes[first].name, tensor, error)


def _needed_for(outputs: Sequence[str], nodes: Sequence[Node]) -> list[Node]:
    wanted, needed = set(outputs), []
    for node in reversed(nodes):
        if not wanted.isdisjoint(node.outputs):
            wanted.update(node.inputs)
            needed.append(node)
    return needed[::-1]


def _crossing(nodes: Sequence[Node], last: int, outputs: Sequence[str]) -> list[str]:
    """What the nodes up to `last` give to the others, or to the caller."""
    wanted = {*outputs, *(name for node in nodes[last + 1 :] for name in node.inputs)}
    return [name for node in nodes[: last + 1] for name in node.outputs if name in wanted]
