"""Small frozen graphs, and what each should give."""

from dataclasses import dataclass, field

import numpy as np

from tests.python.legacy import references as ref
from tests.python.legacy.wire import message
from tests.python.models import floats

_TYPES = {"float32": 1, "int32": 3, "uint8": 4, "int64": 9, "bool": 10}


def shape_proto(sizes):
    return message({2: [message({1: size}) for size in sizes]})


def attribute(value):
    """A tuple is a shape, and bytes are an AttrValue already."""
    match value:
        case bytes():
            return value
        case np.ndarray():
            fields = {1: _TYPES[value.dtype.name], 2: shape_proto(value.shape), 4: value.tobytes()}
            return message({8: message(fields)})
        case type():
            return message({6: _TYPES[np.dtype(value).name]})
        case tuple():
            return message({7: shape_proto(value)})
        case list():
            return message({1: message({3: value})})
    return message({{str: 2, int: 3, float: 4, bool: 5}[type(value)]: value})


def node(op, name, *inputs, **attributes):
    """Inputs are names, or values that become constants."""
    names = [x if isinstance(x, str) else f"{name}/{i}" for i, x in enumerate(inputs)]
    constants = [
        node("Const", label, value=np.asarray(x, None if isinstance(x, np.ndarray) else np.int32))
        for label, x in zip(names, inputs, strict=True)
        if not isinstance(x, str)
    ]
    entries = [message({1: key, 2: attribute(value)}) for key, value in attributes.items()]
    return b"".join(constants) + message({1: message({1: name, 2: op, 3: names, 5: entries})})


def first(x):
    return x.transpose(0, 3, 1, 2)


def last(x):
    return x.transpose(0, 2, 3, 1)


X, FILTER, A = floats(2, 6, 7, 4), floats(3, 3, 4, 4), floats(4)
ONES, TWOS = [1, 1, 1, 1], [1, 2, 2, 1]
SAME = ((1, 1), (1, 1))


@dataclass
class Case:
    nodes: bytes
    result: np.ndarray | dict
    feed: dict = field(default_factory=lambda: {"x": X})

    @property
    def expected(self):
        return self.result if isinstance(self.result, dict) else {"y": self.result}

    def write(self, folder, *, free=False):
        inputs = [
            node(
                "Placeholder", name, dtype=x.dtype.type, shape=(-1, -1, -1, 4) if free else x.shape
            )
            for name, x in self.feed.items()
        ]
        (folder / "graph.pb").write_bytes(b"".join(inputs) + self.nodes)
        return folder / "graph.pb"


def convolve(x, weights=FILTER, groups=1, **window):
    return last(ref.convolve(first(x), weights.transpose(3, 2, 0, 1), groups, **window))


def _strided_slice(begin, end, steps, result, /, **masks):
    masks = {f"{name}_mask": bits for name, bits in masks.items()}
    return Case(node("StridedSlice", "y", "x", begin, end, steps, **masks), result)


def _resized(place_of):
    """Linearly, to 9 by 4."""

    def weights(old, new):
        places = place_of(np.arange(new), old, new).clip(0, old - 1)
        return (1 - abs(places[:, None] - np.arange(old))).clip(0)

    return np.einsum("nhwc,ih,jw->nijc", X, weights(6, 9), weights(7, 4))


def _image_network():
    nodes = (
        node("Conv2D", "a", "x", FILTER, strides=ONES, padding="SAME")
        + node("BiasAdd", "b", "a", A)
        + node("Relu6", "c", "b")
        + node("AddV2", "d", "c", "a")
        + node("Mean", "e", "d", [1, 2], keep_dims=True)
        + node("Mul", "f", "d", "e")
        + node("Pad", "g", "f", [[0, 0], [1, 0], [0, 1], [0, 0]])
        + node("ConcatV2", "h", "g", "g", 3)
        + node("MaxPool", "y", "h", ksize=TWOS, strides=TWOS, padding="VALID")
    )
    a = convolve(X, pads=SAME)
    d = (a + A).clip(0, 6) + a
    f = first(np.tile(d * d.mean((1, 2), keepdims=True), 2))
    return Case(nodes, last(ref.max_pool(np.pad(f, ((0, 0), (0, 0), (1, 0), (0, 1))), 2, 2)))


CASES = {
    "arg_max": Case(node("ArgMax", "y", "x", -1), X.argmax(-1)),
    "average_pool_leaves_out_padding": Case(
        node("AvgPool", "y", "x", ksize=TWOS, strides=TWOS, padding="SAME"),
        last(np.nanmean(ref.windows(first(X), (2, 2), 2, ((0, 0), (0, 1)), fill=np.nan), (4, 5))),
    ),
    "batch_norm": Case(
        node("FusedBatchNormV3", "y", "x", A, -A, A / 2, abs(A), epsilon=0.01, is_training=False),
        (X - A / 2) / np.sqrt(abs(A) + 0.01) * A - A,
    ),
    "channels_first": Case(
        node("Transpose", "t", "x", [0, 3, 1, 2])
        + node("Conv2D", "c", "t", FILTER, strides=ONES, padding="VALID", data_format="NCHW")
        + node("BiasAdd", "y", "c", A, data_format="NCHW"),
        first(convolve(X) + A),
    ),
    "convolution_pads_more_at_the_end": Case(
        node("Conv2D", "y", "x", FILTER, strides=TWOS, padding="SAME"),
        convolve(X, stride=2, pads=((0, 1), (1, 1))),
    ),
    "dense": Case(
        node("Mean", "m", "x", [1, 2])
        + node("MatMul", "p", "m", FILTER[0, 0], transpose_b=True)
        + node("BiasAdd", "b", "p", A)
        + node("Softmax", "y", "b"),
        ref.softmax(X.mean((1, 2)) @ FILTER[0, 0].T + A, 1),
    ),
    "depthwise": Case(
        node("DepthwiseConv2dNative", "y", "x", FILTER, strides=ONES, padding="SAME"),
        convolve(X, FILTER.reshape(3, 3, 1, 16), 4, pads=SAME),
    ),
    "dilation_by_space_to_batch": Case(
        node("SpaceToBatchND", "s", "x", [2, 2], [[2, 2], [2, 3]])
        + node("Conv2D", "c", "s", FILTER, strides=ONES, padding="VALID")
        + node("BatchToSpaceND", "y", "c", [2, 2], [[0, 0], [0, 1]]),
        convolve(X, dilation=2, pads=((2, 2), (2, 2))),
    ),
    "image_network": _image_network(),
    "mirror_pad": Case(
        node("MirrorPad", "y", "x", [[0, 0], [1, 2], [2, 0], [0, 0]], mode="SYMMETRIC"),
        np.pad(X, ((0, 0), (1, 2), (2, 0), (0, 0)), "symmetric"),
    ),
    "resize": Case(
        node("ResizeBilinear", "y", "x", [9, 4]), _resized(lambda i, old, new: i * old / new)
    ),
    "resize_by_centres": Case(
        node("ResizeBilinear", "y", "x", [9, 4], half_pixel_centers=True),
        _resized(lambda i, old, new: (i + 0.5) * old / new - 0.5),
    ),
    "resize_by_corners": Case(
        node("ResizeBilinear", "y", "x", [9, 4], align_corners=True),
        _resized(lambda i, old, new: i * (old - 1) / (new - 1)),
    ),
    "resize_nearest": Case(
        node("ResizeNearestNeighbor", "y", "x", [12, 14]), X.repeat(2, 1).repeat(2, 2)
    ),
    "shape_subgraph": Case(
        node("Shape", "s", "x")
        + node("StridedSlice", "n", "s", [0], [1], [1], shrink_axis_mask=1)
        + node("Pack", "p", "n", -1)
        + node("Reshape", "y", "x", "p"),
        X.reshape(2, -1),
    ),
    "slice_backwards": _strided_slice([0, 4], [0, 0], [1, -2], X[:, 4::-2], begin=1, end=3),
    "slice_with_every_mask": _strided_slice(
        [1, 0, 0, 1],
        [2, 0, 0, 0],
        [1, 1, 1, 2],
        X[1, None, ..., 1::2],
        shrink_axis=1,
        new_axis=2,
        ellipsis=4,
        end=8,
    ),
    "split": Case(node("Split", "y", 3, "x", num_split=2), {"y": X[..., :2], "y:1": X[..., 2:]}),
    "transposed_convolution": Case(
        node("Conv2DBackpropInput", "y", [2, 12, 14, 4], FILTER, "x", strides=TWOS, padding="SAME"),
        last(ref.spread(first(X), FILTER.transpose(3, 2, 0, 1), 2))[:, :12, :14],
    ),
}
