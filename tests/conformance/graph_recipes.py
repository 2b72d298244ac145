"""The pieces that random graphs are made of. Each takes a tensor and returns new ones."""

import math
from typing import Any

import numpy as np

from tests.conformance.graph_generator import Generator, Tensor, need


def activation(g: Generator, x: Tensor) -> list[Tensor]:
    plain = [
        "Relu",
        "Relu",
        "Sigmoid",
        "Tanh",
        "HardSwish",
        "HardSigmoid",
        "LeakyRelu",
        "Elu",
        "Gelu",
    ]
    op = g.random.choice([*plain, "Abs", "Neg", "Erf", "Softplus", "Mish", "Clip", "PRelu", "gate"])
    if op == "Clip":
        return [g.op(op, x, g.real(-0.5), g.real(2))]
    if op == "PRelu":
        return [g.op(op, x, g.weights([n if g.flip(0.3) else 1 for n in x.shape]))]
    if op == "gate":
        gate = g.op("Sigmoid", x)
        return [gate, g.op("Mul", x, gate)][g.flip(0.8) :]
    return [g.op(op, x)]


def broadcasts(a: Tensor, b: Tensor) -> bool:
    return all(m == n or 1 in (m, n) for m, n in zip(a.shape[::-1], b.shape[::-1], strict=False))


def binary(g: Generator, x: Tensor) -> list[Tensor]:
    other = g.earlier(lambda t: t.shape == x.shape if g.flip(0.7) else broadcasts(t, x))
    if other is None or g.flip(0.35):
        shape = [n if g.flip(0.4) else 1 for n in x.shape][g.random.randint(0, 1) :]
        other = g.weights([3, *shape] if g.flip(0.05) and len(shape) == x.rank else shape)
    a, b = (x, other) if g.flip() else (other, x)
    op = g.random.choice(["Add", "Add", "Add", "Sub", "Mul", "Max", "Min", "Div", "Where"])
    if op == "Where":
        return [g.op(op, g.op("Greater", a, b), a, b)]
    if op == "Div":
        b = g.op("Add", g.op("Abs", b), g.real(1))
    return [g.op(op, a, g.op("Tanh", b) if op == "Mul" and b.name not in g.constants else b)]


def window(g: Generator, x: Tensor) -> dict[str, Any]:
    need(3 <= x.rank <= 5)
    size = [g.random.choice([1, 1, 2, 3, 3, 5]) for _ in x.shape[2:]]
    if g.flip():
        return {"kernel_shape": size, "pads": [(k - 1) // 2 for k in size] + [k // 2 for k in size]}
    pads = [g.random.randrange(k) for k in size * 2]
    dilations = [g.random.choice([1, 1, 1, 2]) for _ in size]
    need(all(n >= (k - 1) * d + 1 for n, k, d in zip(x.shape[2:], size, dilations, strict=True)))
    strides = [g.random.choice([1, 2, 3]) for _ in size]
    return {"kernel_shape": size, "pads": pads, "strides": strides, "dilations": dilations}


def convolution(g: Generator, x: Tensor) -> list[Tensor]:
    attributes = window(g, x)
    size, channels = attributes["kernel_shape"], x.shape[1]
    groups = g.random.choice([1, 1, channels, *(n for n in (2, 3, 4) if channels % n == 0)])
    outputs = channels if g.flip() else groups * g.random.choice([1, 2, g.extent()])
    scale = (channels // groups * math.prod(size)) ** -0.5
    bias = g.weights([outputs]) if g.flip(0.7) else None
    if g.flip(0.8):
        weights = g.weights([outputs, channels // groups, *size], scale)
        return [g.op("Conv", x, weights, bias, group=groups, **attributes)]
    extra = [g.random.randrange(stride) for stride in attributes.get("strides", [1] * len(size))]
    weights = g.weights([channels, outputs // groups, *size], scale)
    return [
        g.op("ConvTranspose", x, weights, bias, group=groups, output_padding=extra, **attributes)
    ]


def residual_block(g: Generator, x: Tensor) -> list[Tensor]:
    y = convolution(g, activation(g, x)[-1] if g.flip() else x)[0]
    need(y.shape == x.shape)
    return activation(g, g.op("Add", *g.random.sample([x, y], 2)))


def pool(g: Generator, x: Tensor) -> list[Tensor]:
    attributes = {**window(g, x), "ceil_mode": int(g.flip(0.3))}
    op = g.random.choice(["MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool"])
    if op == "AveragePool":
        attributes["count_include_pad"] = int(g.flip())
    if attributes["ceil_mode"]:
        # Shape inference in this opset keeps a last window that starts in the padding.
        attributes["pads"][x.rank - 2 :] = [0] * (x.rank - 2)
        sizes = zip(attributes["kernel_shape"], attributes.get("strides", []), strict=False)
        need(all(stride <= size for size, stride in sizes))
    return [g.op(op, x) if op.startswith("Global") else g.op(op, x, **attributes)]


def normalization(g: Generator, x: Tensor) -> list[Tensor]:
    need(x.rank >= 2)
    op = g.random.choice(["Batch", "Batch", "Instance", "Layer"]) + "Normalization"
    if op == "LayerNormalization":
        axis = g.random.choice([-1, -1, g.axis(x)])
        return [
            g.op(
                op, x, g.weights(x.shape[axis:]), g.weights(x.shape[axis:]), axis=axis, epsilon=0.1
            )
        ]
    scale, shift, mean = (g.weights(x.shape[1:2]) for _ in range(3))
    if op == "BatchNormalization":
        return [g.op(op, x, scale, shift, mean, g.real(g.numbers.uniform(0.5, 2, x.shape[1])))]
    need(x.rank > 2)
    return [g.op(op, x, scale, shift, epsilon=0.1)]


def matmul(g: Generator, x: Tensor) -> list[Tensor]:
    need(x.rank >= 2)
    depth = x.shape[-1]
    other = g.earlier(lambda t: t.rank == x.rank and t.shape[-1] == depth)
    if other and g.flip(0.4):
        swapped = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
        product = g.op("MatMul", x, g.op("Transpose", other, perm=swapped))
        return [g.op("Tanh", g.op("Mul", product, g.real(0.1 / depth)))]
    if x.rank == 2 and g.flip():
        outputs = g.extent()
        return [
            g.op(
                "Gemm",
                x,
                g.weights([outputs, depth], depth**-0.5),
                g.weights([outputs]),
                transB=1,
                alpha=0.5,
            )
        ]
    if g.flip(0.2):
        return [g.op("MatMul", g.weights([g.extent(), x.shape[-2]], x.shape[-2] ** -0.5), x)]
    batch = [n if g.flip() else 1 for n in x.shape[:-2]] if g.flip(0.2) else []
    return [
        g.op(
            "MatMul",
            x,
            g.weights([*batch, depth, g.random.choice([depth, g.extent()])], depth**-0.5),
        )
    ]


def reduction(g: Generator, x: Tensor) -> list[Tensor]:
    op = g.random.choice(
        ["ReduceMean", "ReduceMax", "ReduceMin", "Softmax", "LogSoftmax", "TopK", "CumSum"]
    )
    axis = g.axis(x)
    if op == "TopK":
        return g.ops(op, [x, g.constant([g.random.randint(1, x.shape[axis])])], 2, axis=axis)[:1]
    if op == "CumSum":
        total = g.op(op, x, g.constant(axis), reverse=int(g.flip()), exclusive=int(g.flip()))
        return [g.op("Div", total, g.real(x.shape[axis]))]
    if "Softmax" in op:
        return [g.op(op, x, axis=axis)]
    axes = g.random.sample(range(x.rank), g.random.randint(1, x.rank))
    return [g.op(op, x, g.constant(axes), keepdims=int(g.flip(0.7)))]


def transpose(g: Generator, x: Tensor) -> list[Tensor]:
    need(x.rank > 1)
    last, rest = x.rank - 1, range(2, x.rank)
    orders = [[0, *rest, 1], [0, last, *range(1, last)], g.random.sample(range(x.rank), x.rank)]
    return [g.op("Transpose", x, perm=g.random.choice(orders))]


def reshape(g: Generator, x: Tensor) -> list[Tensor]:
    shape = list(x.shape) or [1]
    for _ in range(g.random.randint(1, 2)):
        at = g.random.randrange(len(shape))
        size = math.prod(shape[at : at + 2]) if g.flip() else shape[at]
        end = at + (1 if size == shape[at] else 2)
        factor = g.random.choice([n for n in range(1, size + 1) if size % n == 0])
        shape[at:end] = [size] if g.flip() else [factor, size // factor]
    return [g.op("Reshape", x, g.constant(shape))]


def cut(g: Generator, x: Tensor) -> list[Tensor]:
    axis = g.axis(x) if g.flip() or x.rank < 2 else 1
    extent = x.shape[axis]
    if g.flip():
        first = g.random.choice([extent // 2, g.random.randrange(extent)])
        return g.ops("Split", [x, g.constant([first, extent - first])], 2, axis=axis)
    if g.flip(0.3):
        indices = g.numbers.integers(
            -extent, extent, g.random.choice([(), (1,), (3,), (7,), (2, 2)])
        )
        return [
            g.op(
                "Gather",
                x,
                g.input(np.asarray(indices)) if g.flip() else g.constant(indices),
                axis=axis,
            )
        ]
    ends = [g.random.randint(-extent, extent + 1) for _ in range(2)]
    step = g.random.choice([1, 1, 2, -1, -2])
    return [g.op("Slice", x, *(g.constant([n]) for n in (*ends, axis, step)))]


def concat(g: Generator, x: Tensor) -> list[Tensor]:
    axis = g.axis(x) % x.rank if g.flip() or x.rank < 2 else 1

    def fits(t: Tensor) -> bool:
        return t.rank == x.rank and all(
            t.shape[i] == x.shape[i] for i in range(x.rank) if i != axis
        )

    parts = [x, *(g.earlier(fits) for _ in range(g.random.randint(1, 3)))]
    g.random.shuffle(parts)
    return [g.op("Concat", *parts, axis=axis)]


def enlarge(g: Generator, x: Tensor) -> list[Tensor]:
    op = g.random.choice(["Pad", "Pad", "Tile", "Expand", "DepthToSpace", "SpaceToDepth"])
    need(x.rank > 0)
    if op == "Pad":
        pads = [
            g.random.randrange(min(n, 3)) if i >= 2 or g.flip(0.2) else 0
            for i, n in [*enumerate(x.shape)] * 2
        ]
        return [
            g.op(
                op,
                x,
                g.constant(pads),
                mode=g.random.choice(["constant", "constant", "reflect", "edge"]),
            )
        ]
    if op == "Tile":
        return [g.op(op, x, g.constant([g.random.choice([1, 1, 2]) for _ in x.shape]))]
    if op == "Expand":
        return [g.op(op, x, g.constant([3 if n == 1 and g.flip() else 1 for n in x.shape]))]
    need(x.rank == 4)
    if op == "DepthToSpace":
        need(x.shape[1] % 4 == 0)
        return [g.op(op, x, blocksize=2, mode=g.random.choice(["DCR", "CRD"]))]
    need(x.shape[2] % 2 == x.shape[3] % 2 == 0)
    return [g.op(op, x, blocksize=2)]


def resize(g: Generator, x: Tensor) -> list[Tensor]:
    need(x.rank == 4)
    if g.flip(0.25):
        grid = g.weights([x.shape[0], g.extent(), g.extent(), 2], 0.7)
        border = g.random.choice(["zeros", "border", "reflection"])
        return [g.op("GridSample", x, grid, padding_mode=border, align_corners=int(g.flip()))]
    mode = g.random.choice(["nearest", "linear", "cubic"])
    if mode == "nearest":
        scales = g.real([1, 1, *(g.random.choice([0.5, 1, 2, 2, 3, 1.5]) for _ in range(2))])
        return [
            g.op(
                "Resize",
                x,
                None,
                scales,
                coordinate_transformation_mode="asymmetric",
                nearest_mode="floor",
            )
        ]
    sizes = g.constant([*x.shape[:2], g.extent() + 1, g.extent() + 1])
    coordinates = g.random.choice(
        ["half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"]
    )
    return [
        g.op("Resize", x, None, None, sizes, mode=mode, coordinate_transformation_mode=coordinates)
    ]


def recurrent(g: Generator, x: Tensor) -> list[Tensor]:
    need(x.rank == 3)
    op, gates = g.random.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    direction = g.random.choice(["forward", "reverse", "bidirectional"])
    (time, batch, depth), units, ways = (
        x.shape,
        g.extent(),
        2 if direction == "bidirectional" else 1,
    )
    weights = [g.weights([ways, gates * units, n], 0.5 * n**-0.5) for n in (depth, units)]
    lengths = g.input(g.numbers.integers(1, time + 1, batch, np.int32)) if g.flip() else None
    rest = [
        g.weights([ways, 2 * gates * units]),
        lengths,
        g.weights([ways, batch, units]) if g.flip() else None,
    ]
    extra = {"linear_before_reset": int(g.flip())} if op == "GRU" else {}
    return g.ops(op, [x, *weights, *rest], 2, direction=direction, hidden_size=units, **extra)


RECIPES = (
    *(activation, binary, convolution, residual_block) * 3,
    *(concat, cut, transpose, reshape, matmul) * 2,
    *(pool, normalization, reduction, enlarge, resize, recurrent),
)
FRAME_RECIPES = (*RECIPES, *(convolution,) * 24, *(activation, pool) * 4)
