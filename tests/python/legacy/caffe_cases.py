"""Small Caffe networks, and what each should give."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

from tests.python.legacy import references as ref
from tests.python.legacy.references import by_channel, sigmoid
from tests.python.legacy.wire import message
from tests.python.models import floats


def blob(array, *, old=False):
    data = {5: array.astype(np.float32).tobytes()}
    if old:
        return message(dict(enumerate([*[1] * (4 - array.ndim), *array.shape], 1)) | data)
    return message(data | {7: message({1: list(array.shape)})})


def caffemodel(weights):
    """`weights` has a list of arrays for each layer's name."""
    layers = [message({1: name, 7: list(map(blob, blobs))}) for name, blobs in weights.items()]
    return message({100: layers})


def layer(kind, settings="", bottoms="x", tops="y", name="it"):
    links = [f'bottom: "{x}"' for x in bottoms.split()] + [f'top: "{x}"' for x in tops.split()]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(links)} {settings} }}\n'


X = floats(2, 4, 5, 6)


@dataclass
class Case:
    layers: str
    result: np.ndarray | dict
    blobs: list = field(default_factory=list)
    feed: dict = field(default_factory=lambda: {"x": X})

    @property
    def expected(self):
        return self.result if isinstance(self.result, dict) else {"y": self.result}

    def write(self, folder):
        inputs = [
            f'input: "{name}" input_shape {{ dim: {list(array.shape)} }}\n'
            for name, array in self.feed.items()
        ]
        (folder / "net.caffemodel").write_bytes(caffemodel({"it": self.blobs}))
        (folder / "net.prototxt").write_text("".join(inputs) + self.layers)
        return folder / "net.prototxt"


OTHER, FILTER, DENSE = floats(*X.shape, seed=1), floats(4, 2, 3, 3), floats(4, 120)
A, B = floats(4), floats(4, seed=1)
PAIR = {"x": X, "z": OTHER}
ONE = ((1, 1), (1, 1))


def _average_pool():
    """The last window hangs over the padding, and is divided only by the part within that."""
    padded = np.pad(X, ((0, 0), (0, 0), *ONE))
    rows = [
        [padded[..., i : i + 3, j : j + 3].mean((2, 3)) for j in (0, 2, 4, 6)] for i in (0, 2, 4)
    ]
    return np.array(rows).transpose(2, 3, 0, 1)


def _reorg():
    """Darknet's loop, for a stride of 2."""
    x, y = floats(4, 4, 6), np.empty((4, 4, 6), np.float32)
    for k, j, i in np.ndindex(x.shape):
        y[k, j, i] = x.reshape(8, 12)[2 * j + k // 2, 2 * i + k % 2]
    text = layer("Reorg", "reorg_param { stride: 2 }")
    return Case(text, y.reshape(1, 16, 2, 3), feed={"x": x[None]})


def _lstm():
    x, goes_on = floats(3, 2, 4), np.float32([[0, 0], [1, 0], [1, 1]])
    blobs = [floats(12, 4), floats(12), floats(12, 3)]
    hidden, cell = [np.zeros((2, 3))], 0
    for step, keep in zip(x, goes_on[..., None], strict=True):
        i, f, o, g = np.split(step @ blobs[0].T + blobs[1] + keep * hidden[-1] @ blobs[2].T, 4, 1)
        cell = keep * sigmoid(f) * cell + sigmoid(i) * np.tanh(g)
        hidden.append(sigmoid(o) * np.tanh(cell))
    text = layer("LSTM", "recurrent_param { num_output: 3 }", "x goes_on")
    return Case(text, np.array(hidden[1:]), blobs, {"x": x, "goes_on": goes_on})


def _priors():
    """For a map of 2 by 3 on an image of 40 by 60."""
    root = np.sqrt(2)
    sizes = np.array([[16, 16], [24, 24], [16 * root, 16 / root], [16 / root, 16 * root]])
    centres = [np.array([x, y]) * 20 + 10 for y, x in np.ndindex(2, 3)]
    boxes = [
        [*(centre - size / 2), *(centre + size / 2)] for centre, size in product(centres, sizes)
    ]
    boxes = np.array(boxes) / [60, 40, 60, 40]
    return np.float32([boxes, np.broadcast_to([0.1, 0.1, 0.2, 0.2], boxes.shape)])


def _prior_box():
    settings = (
        "min_size: 16 max_size: 36 aspect_ratio: 2 variance: [0.1, 0.1, 0.2, 0.2] clip: false"
    )
    text = layer("PriorBox", f"prior_box_param {{ {settings} }}", "x image")
    feed = {"x": floats(1, 1, 2, 3), "image": floats(1, 3, 40, 60)}
    return Case(text, _priors().reshape(1, 2, -1), feed=feed)


def _move(boxes, deltas, margin=0):
    sizes = boxes[:, 2:] - boxes[:, :2] + margin
    centres = boxes[:, :2] + sizes * (0.5 + deltas[:, :2])
    halves = np.exp(deltas[:, 2:]) * sizes / 2
    return np.hstack([centres - halves, centres + halves])


def _detection_output(least_score):
    priors, variances = _priors()
    deltas, scores = floats(2, 24, 4), ref.softmax(floats(2, 24, 3), 2)
    rows = []
    for image in range(2):
        boxes, found = _move(priors, deltas[image] * variances), []
        for label in (1, 2):
            own = scores[image, :, label]
            best = [i for i in np.argsort(-own)[:10] if own[i] > least_score]
            kept = [best[i] for i in ref.suppress(boxes[best], own[best], 0.3)]
            found += [[image, label, own[i], *boxes[i]] for i in kept]
        rows += [row for row in found if sum(other[2] > row[2] for other in found) < 7]

    settings = f"""detection_output_param {{
        num_classes: 3 share_location: true background_label_id: 0 code_type: CENTER_SIZE
        nms_param {{ nms_threshold: 0.3 top_k: 10 }} keep_top_k: 7
        confidence_threshold: {least_score} }}"""
    feed = {
        "x": deltas.reshape(2, -1),
        "s": scores.reshape(2, -1),
        "p": _priors().reshape(1, 2, -1),
    }
    rows = rows or [[image, *[-1] * 6] for image in range(2)]
    return Case(layer("DetectionOutput", settings, "x s p"), np.float32([[rows]]), feed=feed)


def _proposal(kind, settings):
    # Faster R-CNN's anchors: ratios of 0.5, 1 and 2, at scales of 8, 16 and 32.
    sizes = np.array(
        [np.multiply(s, k) for s in [(23, 12), (16, 16), (11, 22)] for k in (8, 16, 32)]
    )
    shapes = np.hstack([7.5 - (sizes - 1) / 2, 7.5 + (sizes - 1) / 2])
    anchors = np.vstack([shapes + 16 * np.array([x, y, x, y]) for y, x in np.ndindex(10, 12)])
    scores, deltas = sigmoid(floats(1, 18, 10, 12)), floats(1, 36, 10, 12) / 4

    boxes = _move(anchors, deltas[0].transpose(1, 2, 0).reshape(-1, 4), 1)
    boxes = boxes.clip(0, [191, 159, 191, 159])
    is_large = (boxes[:, 2:] - boxes[:, :2] + 1).min(1) >= 16
    boxes, own = boxes[is_large], scores[0, 9:].transpose(1, 2, 0).ravel()[is_large]
    rois = np.pad(boxes[ref.suppress(boxes, own, 0.7, 1)[:300]], ((0, 0), (1, 0)))
    feed = {"x": scores, "deltas": deltas, "info": np.float32([[160, 192, 1]])}
    return Case(layer(kind, settings, "x deltas info"), rois, feed=feed)


def _roi_pooling():
    settings = "roi_pooling_param { pooled_h: 2 pooled_w: 2 spatial_scale: 0.5 }"
    expected = [ref.max_pool(X[1:, :, :4, 2:], 2, 2)[0], X[0, :, 1:3, :2]]
    feed = {"x": X, "rois": np.float32([[1, 4, 0, 10, 6], [0, 0, 2, 2, 4]])}
    return Case(layer("ROIPooling", settings, "x rois"), np.array(expected), feed=feed)


def _squares_across_channels():
    squares = np.pad(X**2, ((0, 0), (1, 1), (0, 0), (0, 0)))
    return squares[:, :-2] + squares[:, 1:-1] + squares[:, 2:]


_WINDOW = "kernel_size: 3 stride: 2"

CASES = {
    "absolute": Case(layer("AbsVal"), abs(X)),
    "arg_max": Case(layer("ArgMax", "argmax_param { axis: 1 }"), X.argmax(1, keepdims=True)),
    "arg_max_of_several": Case(
        layer("ArgMax", "argmax_param { top_k: 2 out_max_val: true }"),
        np.array([[np.argsort(-x)[:2], np.sort(x)[:-3:-1]] for x in X.reshape(2, -1)])[..., None],
    ),
    "average_pool": Case(
        layer("Pooling", f"pooling_param {{ pool: AVE {_WINDOW} pad: 1 }}"), _average_pool()
    ),
    "axpy": Case(
        layer("Axpy", "", "a x z"), X[..., :1, :1] * X + OTHER, feed={"a": X[..., :1, :1], **PAIR}
    ),
    "batch_norm": Case(
        layer("BatchNorm", "batch_norm_param { eps: 0.01 }"),
        (X - by_channel(A / 4)) / np.sqrt(by_channel(abs(B) / 4) + 0.01),
        [A, abs(B), np.float32([4])],
    ),
    "bias": Case(layer("Bias"), X + by_channel(A), [A]),
    "bnll": Case(layer("BNLL"), np.log1p(np.exp(X))),
    "clip": Case(layer("Clip", "clip_param { min: -0.5 max: 1 }"), X.clip(-0.5, 1)),
    "concat": Case(layer("Concat", "", "x z"), np.concatenate([X, OTHER], 1), feed=PAIR),
    "convolution": Case(
        layer("Convolution", f"convolution_param {{ num_output: 4 group: 2 {_WINDOW} pad: 1 }}"),
        ref.convolve(X, FILTER, 2, stride=2, pads=ONE) + by_channel(A),
        [FILTER, A],
    ),
    "convolution_dilated": Case(
        layer(
            "Convolution",
            "convolution_param { num_output: 4 group: 2 kernel_h: 3 kernel_w: 3 dilation: 2 "
            "pad_h: 2 pad_w: 0 bias_term: false }",
        ),
        ref.convolve(X, FILTER, 2, dilation=2, pads=((2, 2), (0, 0))),
        [FILTER],
    ),
    "crop": Case(
        layer("Crop", "crop_param { offset: 1 offset: 2 }", "x z"),
        X[..., 1:4, 2:5],
        feed={"x": X, "z": floats(2, 1, 3, 3)},
    ),
    "deconvolution": Case(
        layer("Deconvolution", f"convolution_param {{ num_output: 2 {_WINDOW} pad: 1 }}"),
        ref.spread(X, FILTER, 2)[..., 1:-1, 1:-1] + by_channel(A[:2]),
        [FILTER, A[:2]],
    ),
    "detection_output": _detection_output(0.2),
    "detection_output_of_nothing": _detection_output(0.999),
    "dropout": Case(layer("Dropout", "dropout_param { dropout_ratio: 0.3 }"), X),
    "eltwise_max": Case(
        layer("Eltwise", "eltwise_param { operation: MAX }", "x z"), np.maximum(X, OTHER), feed=PAIR
    ),
    "eltwise_sum": Case(
        layer("Eltwise", "eltwise_param { coeff: 2 coeff: -1 }", "x z"), 2 * X - OTHER, feed=PAIR
    ),
    "elu": Case(layer("ELU"), np.where(X > 0, X, np.expm1(X))),
    "embed": Case(
        layer("Embed", "embed_param { input_dim: 4 num_output: 120 bias_term: false }"),
        DENSE[[[3, 0, 1]], :],
        [DENSE],
        {"x": np.float32([[3, 0, 1]])},
    ),
    "exp": Case(layer("Exp", "exp_param { base: 2 scale: 0.5 shift: 1 }"), 2 ** (X / 2 + 1)),
    "flatten": Case(layer("Flatten", "flatten_param { end_axis: 2 }"), X.reshape(2, 20, 6)),
    "global_pool": Case(
        layer("Pooling", "pooling_param { pool: AVE global_pooling: true }"),
        X.mean((2, 3), keepdims=True),
    ),
    "in_place": Case(
        layer("TanH") + layer("ReLU", "", "y", "y", "a") + layer("Sigmoid", "", "y", "y", "b"),
        sigmoid(np.tanh(X).clip(0)),
    ),
    "inner_product": Case(
        layer("InnerProduct", "inner_product_param { num_output: 4 }"),
        X.reshape(2, -1) @ DENSE.T + A,
        [DENSE, A],
    ),
    "leaky_relu": Case(layer("ReLU", "relu_param { negative_slope: 0.1 }"), np.maximum(X, X / 10)),
    "log": Case(layer("Log", "log_param { base: 10 shift: 9 }"), np.log10(X + 9)),
    "lrn": Case(
        layer("LRN", "lrn_param { local_size: 3 alpha: 0.6 }"),
        X * (1 + 0.2 * _squares_across_channels()) ** -0.75,
    ),
    "lrn_within_channel": Case(
        layer("LRN", "lrn_param { local_size: 3 norm_region: WITHIN_CHANNEL }"),
        X * (1 + ref.windows(X**2, (3, 3), pads=ONE).mean((4, 5))) ** -0.75,
    ),
    "lstm": _lstm(),
    "max_pool": Case(
        layer("Pooling", f"pooling_param {{ {_WINDOW} }}"), ref.max_pool(X, 3, 2, ((0, 0), (0, 1)))
    ),
    "max_pool_drops_a_window_in_the_padding": Case(
        layer("Pooling", "pooling_param { kernel_size: 2 stride: 2 pad: 1 }"),
        ref.max_pool(X, 2, 2, ((1, 0), (1, 1))),
    ),
    "mvn": Case(layer("MVN"), (X - X.mean((2, 3), keepdims=True)) / X.std((2, 3), keepdims=True)),
    "normalize": Case(
        layer("Normalize", "norm_param { across_spatial: false channel_shared: false }"),
        X / np.linalg.norm(X, axis=1, keepdims=True) * by_channel(A),
        [A],
    ),
    "permute": Case(
        layer("Permute", "permute_param { order: [0, 2, 3, 1] }"), X.transpose(0, 2, 3, 1)
    ),
    "power": Case(layer("Power", "power_param { power: 2 scale: 3 shift: 1 }"), (3 * X + 1) ** 2),
    "prelu": Case(layer("PReLU"), np.where(X > 0, X, X * by_channel(A)), [A]),
    "prior_box": _prior_box(),
    "proposal": _proposal(
        "Proposal", "proposal_param { feat_stride: 16 ratio: [0.5, 1, 2] scale: [8, 16, 32] }"
    ),
    "proposal_in_python": _proposal(
        "Python", """python_param { layer: 'ProposalLayer' param_str: "'feat_stride': 16" }"""
    ),
    "reduction": Case(
        layer("Reduction", "reduction_param { operation: ASUM axis: 2 coeff: 2 }"),
        2 * abs(X).sum((2, 3)),
    ),
    "reorg": _reorg(),
    "reshape": Case(
        layer("Reshape", "reshape_param { shape { dim: 0 dim: -1 dim: 3 } }"), X.reshape(2, -1, 3)
    ),
    "roi_pooling": _roi_pooling(),
    "scale": Case(
        layer("Scale", "scale_param { bias_term: true }"), X * by_channel(A) + by_channel(B), [A, B]
    ),
    "scale_by_a_bottom": Case(
        layer("Scale", "scale_param { axis: 0 }", "x z"),
        X * OTHER[..., :1, :1],
        feed={"x": X, "z": OTHER[..., 0, 0]},
    ),
    "shuffle_channel": Case(
        layer("ShuffleChannel", "shuffle_channel_param { group: 2 }"), X[:, [0, 2, 1, 3]]
    ),
    "slice": Case(
        layer("Slice", "slice_param { slice_point: 1 }", tops="a b"), {"a": X[:, :1], "b": X[:, 1:]}
    ),
    "softmax": Case(layer("Softmax"), ref.softmax(X, 1)),
    "split": Case(layer("Split", tops="a b"), {"a": X, "b": X}),
    "swish": Case(layer("Swish", "swish_param { beta: 2 }"), X * sigmoid(2 * X)),
    "threshold": Case(layer("Threshold", "threshold_param { threshold: 0.5 }"), (X > 0.5) * 1.0),
    "tile": Case(layer("Tile", "tile_param { axis: 2 tiles: 2 }"), np.tile(X, (1, 1, 2, 1))),
    "upsample": Case(layer("Upsample", "upsample_param { scale: 2 }"), X.repeat(2, 2).repeat(2, 3)),
}
