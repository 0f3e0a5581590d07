"""Building an ONNX graph node by node, and the nodes of a tree ensemble."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from fairops.features.export.recipe import Node, Split

ML = "ai.onnx.ml"


class Graph:
    """Names each value itself, clear of the `taken` names of the inputs and outputs."""

    def __init__(self, taken: Collection[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = (name for k in count() if (name := f"v{k}") not in taken)

    def name(self) -> str:
        return next(self._names)

    def __call__(self, op: str, *inputs: Any, outputs: Sequence[str] = (), **settings: Any) -> str:
        """Add a node, and return its first output. An input that is no name becomes a constant."""
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        outputs = outputs or [self.name()]
        self.nodes.append(helper.make_node(op, names, outputs, **settings))
        return outputs[0]

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), name := self.name()))
        return name

    def column(self, values: str) -> str:
        return self("Unsqueeze", values, [1])

    def trees(
        self, matrix: str, trees: Sequence[Node], places: Mapping[Any, int], apart: bool = False
    ) -> str:
        """Add up trees over a matrix whose columns are at `places`, or give each a column."""
        lists: dict[str, list[Any]] = defaultdict(list)

        def add(node: Node, target: int) -> tuple[int, bool]:
            """Store a node after its branches, and return its place and whether it is a leaf."""
            if not isinstance(node, Split):
                lists["leaf_weights"].append(node)
                lists["leaf_targetids"].append(target)
                return len(lists["leaf_weights"]) - 1, True
            branches = {"true": add(node.left, target), "false": add(node.right, target)}
            for side, (place, is_leaf) in branches.items():
                lists[f"nodes_{side}nodeids"].append(place)
                lists[f"nodes_{side}leafs"].append(int(is_leaf))
            lists["nodes_featureids"].append(places[node.on])
            lists["nodes_splits"].append(node.upper)
            lists["nodes_missing_value_tracks_true"].append(int(node.gap_left))
            return len(lists["nodes_splits"]) - 1, False

        for place, tree in enumerate(trees):
            root = (
                tree if isinstance(tree, Split) else Split(next(iter(places)), 0, True, tree, tree)
            )
            lists["tree_roots"].append(add(root, place if apart else 0)[0])
        settings: dict[str, Any] = dict(lists)
        for name in ("nodes_splits", "leaf_weights"):
            settings[name] = numpy_helper.from_array(np.array(lists[name], dtype=float))
        modes = numpy_helper.from_array(np.zeros(len(lists["nodes_splits"]), np.uint8))  # all <=
        targets = len(trees) if apart else 1
        return self(
            "TreeEnsemble", matrix, domain=ML, n_targets=targets, nodes_modes=modes, **settings
        )
