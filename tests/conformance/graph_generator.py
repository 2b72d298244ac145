"""Seeded random graphs: odd sizes, batches, branches, shared tensors, views and inner outputs.

Every op is continuous and keeps values in a sane range, so two right answers agree closely.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET = 21


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]

    @property
    def rank(self) -> int:
        return len(self.shape)


class UnfitError(Exception):
    """A recipe does not suit the tensor that it drew."""


def need(condition: object) -> None:
    if not condition:
        raise UnfitError


class Generator:
    most_elements = 40_000
    chance_to_go_on = 0.7  # from the newest tensor

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}
        self.types: dict[str, onnx.TypeProto] = {}
        self.feed: dict[str, np.ndarray] = {}
        self.tensors: list[Tensor] = []

    def flip(self, chance: float = 0.5) -> bool:
        return self.random.random() < chance

    def extent(self) -> int:
        return self.random.choice([1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 13, 16, 17, 24, 33])

    def input_shape(self) -> list[int]:
        rank = self.random.choice([1, 2, 3, 3, 4, 4, 4, 4, 4, 4, 5])
        return [self.random.choice([1, 1, 2, 3])] + [self.extent() for _ in range(rank - 1)]

    def declare(self, value: np.ndarray) -> Tensor:
        name = f"t{len(self.types)}"
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.types[name] = helper.make_tensor_type_proto(element, value.shape)
        return Tensor(name, value.shape)

    def input(self, value: np.ndarray) -> Tensor:
        tensor = self.declare(value)
        self.feed[tensor.name] = value
        return tensor

    def constant(self, value: Any, dtype: type = np.int64) -> Tensor:
        array: np.ndarray = np.asarray(value, dtype)
        tensor = self.declare(array)
        self.constants[tensor.name] = numpy_helper.from_array(array, tensor.name)
        return tensor

    def normal(self, shape: Sequence[int], scale: float = 1) -> np.ndarray:
        need(math.prod(shape) <= 4 * self.most_elements)
        return np.asarray(self.numbers.standard_normal(shape) * scale, np.float32)

    def weights(self, shape: Sequence[int], scale: float = 1) -> Tensor:
        """Mostly a constant, and now and then an input."""
        value = self.normal(shape, scale)
        return self.input(value) if self.flip(0.1) else self.constant(value, np.float32)

    def real(self, value: Any) -> Tensor:
        return self.constant(value, np.float32)

    def ops(
        self, op: str, inputs: Sequence[Tensor | None], outputs: int, **attributes: Any
    ) -> list[Tensor]:
        names = [f"t{len(self.types) + index}" for index in range(outputs)]
        node = helper.make_node(op, [t.name if t else "" for t in inputs], names, **attributes)
        used = [name for name in node.input if name]
        try:
            types = onnx.shape_inference.infer_node_outputs(
                onnx.defs.get_schema(op, OPSET),
                node,
                {name: self.types[name] for name in used},
                {name: self.constants[name] for name in used if name in self.constants},
            )
        except onnx.shape_inference.InferenceError as error:
            raise UnfitError from error
        results = [
            Tensor(n, tuple(d.dim_value for d in types[n].tensor_type.shape.dim)) for n in names
        ]
        need(
            all(
                min(t.shape, default=1) > 0 and math.prod(t.shape) <= self.most_elements
                for t in results
            )
        )
        need(all(t.rank <= 6 for t in results))
        self.types.update(types)
        self.nodes.append(node)
        return results

    def op(self, op: str, *inputs: Tensor | None, **attributes: Any) -> Tensor:
        return self.ops(op, inputs, 1, **attributes)[0]

    def axis(self, x: Tensor) -> int:
        need(x.rank > 0)
        return self.random.randrange(-x.rank, x.rank)

    def earlier(self, fits: Callable[[Tensor], bool]) -> Tensor | None:
        candidates = [tensor for tensor in self.tensors if fits(tensor)]
        return self.random.choice(candidates) if candidates else None

    def build(
        self, recipes: Sequence[Callable[["Generator", Tensor], Sequence[Tensor]]]
    ) -> onnx.ModelProto:
        while not self.tensors or self.flip(0.2):
            shape = self.input_shape()
            if math.prod(shape) <= self.most_elements // 2:
                self.tensors.append(self.input(self.normal(shape)))
        goal = len(self.tensors) + self.random.randint(2, 16)
        while len(self.tensors) < goal:
            x = (
                self.tensors[-1]
                if self.flip(self.chance_to_go_on)
                else self.random.choice(self.tensors)
            )
            try:
                self.tensors += self.random.choice(recipes)(self, x)
            except UnfitError:
                continue
        read = {name for node in self.nodes for name in node.input}
        outputs = [t.name for t in self.tensors if t.name not in read or self.flip(0.08)]
        self.random.shuffle(outputs)
        graph = helper.make_graph(
            self.nodes,
            "random",
            [helper.make_value_info(name, self.types[name]) for name in self.feed],
            [
                helper.make_value_info(name, self.types[name])
                for name in outputs or [self.tensors[-1].name]
            ],
            list(self.constants.values()),
        )
        return helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10
        )


class FrameGenerator(Generator):
    """Long chains on images that outgrow the cache, which are shared out and run band by band."""

    most_elements = 700_000
    chance_to_go_on = 0.93

    def extent(self) -> int:
        return self.random.choice([3, 8, 12, 16, 19, 24, 32, 48, 67, 96])

    def input_shape(self) -> list[int]:
        sides = [self.random.randint(30, 160) for _ in range(2)]
        return [self.random.choice([1, 1, 2]), self.extent(), *sides]
