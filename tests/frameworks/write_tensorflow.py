"""Freezes graphs with TensorFlow, and saves what it makes of them. It runs in its own environment.

python write_tensorflow.py FOLDER
"""

import sys
from functools import partial
from itertools import product
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

nn, old = tf.nn, tf.compat.v1
generator = np.random.default_rng(0)


def floats(*shape):
    return generator.standard_normal(shape, np.float32)


W, V, M = floats(3, 3, 4, 4) / 6, floats(4), floats(4, 4)


def resized(kind, corners, centres, x):
    sizes = [(13, 20), (5, 4), (16, 18)]
    if kind == "ResizeBicubic":  # TensorFlow rounds its places to 1/1024, which these need not be.
        sizes = [(29, 17), (15, 5)] if corners else [(16, 36), (4, 72)]
    resize = partial(getattr(tf.raw_ops, kind), align_corners=corners, half_pixel_centers=centres)
    return [resize(images=x, size=size) for size in sizes]


# Each is a function of an image. They are traced after a convolution too, so in both layouts.
OPERATIONS = {
    "activations": lambda x: [f(x) for f in (nn.elu, nn.selu, nn.softplus, nn.softsign, nn.swish)],
    "arg_extremes": lambda x: [tf.argmax(x, 3), tf.argmin(x, 1, tf.int32)],
    "arithmetic": lambda x: [
        x**2 - V,
        tf.maximum(x, 0.1) / V,
        x // 0.3,
        x % 0.3,
        tf.add_n([x] * 3),
    ],
    "atrous": lambda x: [nn.atrous_conv2d(x, W, 2, "SAME"), nn.atrous_conv2d(x, W, 3, "VALID")],
    "atrous_depthwise": lambda x: nn.depthwise_conv2d(x, W, [1] * 4, "SAME", dilations=[2, 2]),
    "batch_norm": lambda x: old.nn.fused_batch_norm(x, V, -V, V, abs(V), is_training=False)[0],
    "batch_norm_of_the_batch": lambda x: old.nn.fused_batch_norm(x, V, -V)[0],
    "blocks": lambda x: [nn.depth_to_space(x, 2), nn.space_to_depth(x[:, :, :8], 2)],
    "blocks_of_the_batch": lambda x: [
        tf.space_to_batch(x, [2, 3], [[1, 1], [0, 0]]),
        tf.batch_to_space(x, [2], [[1, 0]]),
    ],
    "comparisons": lambda x: [
        tf.where((x > 0) & ~(x >= 1) | (x != x), x, V),
        old.where(x < 0, x, -x),
    ],
    "conv_1d_and_3d": lambda x: [
        nn.conv1d(x[:, 0], W[0], 2, "SAME"),
        nn.conv3d(x[:, None], W[None], [1, 1, 2, 1, 1], "SAME"),
    ],
    "conv_dilated": lambda x: nn.conv2d(x, W, 1, "SAME", dilations=2),
    "conv_explicit": lambda x: nn.conv2d(x, W, 2, [[0, 0], [1, 2], [0, 3], [0, 0]]),
    "conv_grouped": lambda x: nn.conv2d(x, W[:, :, :2], 1, "SAME"),
    "conv_strided": lambda x: [nn.conv2d(x, W, (2, 3), p) for p in ("SAME", "VALID")],
    "conv_transposed": lambda x: [
        nn.conv2d_transpose(x, W, tf.shape(x) * [1, 2, 2, 1] + extra, 2, padding)
        for padding, extra in [("SAME", [0, 0, -1, 0]), ("VALID", [0, 1, 2, 0])]
    ],
    "cumulative": lambda x: tf.cumsum(x, 1, exclusive=True, reverse=True),
    "dequantize": lambda x: [
        x
        + tf.quantization.dequantize(np.array([0, 7, 99, 255], tf.quint8.as_numpy_dtype), -1, 2, m)
        for m in ("MIN_COMBINED", "MIN_FIRST")
    ],
    "filling": lambda x: [
        x,
        tf.zeros_like(x),
        tf.fill(tf.shape(x), 2.0),
        tf.broadcast_to(V, tf.shape(x)),
    ],
    "functions": lambda x: [
        f(abs(x) + 1)
        for f in (tf.math.rsqrt, tf.math.log1p, tf.math.erf, tf.math.erfc, tf.exp, tf.sin, tf.atan)
    ],
    "gather": lambda x: [tf.gather(x, [2, 0], axis=3), tf.gather_nd(x, [[1, 2], [0, 3]])],
    "gelu": lambda x: [nn.gelu(x), nn.gelu(-x, approximate=True), nn.leaky_relu(x, 0.1)],
    "joining": lambda x: [tf.concat([x, -x], 1), tf.stack([x, -x], 2), *tf.unstack(x, axis=3)],
    "local_response": lambda x: nn.local_response_normalization(x, 1, 2, 0.3, 0.75),
    "moments": lambda x: [*nn.moments(x, [1, 2]), nn.l2_normalize(x, 3), nn.log_softmax(x)],
    "one_hot": lambda x: tf.one_hot(tf.argmax(x, 3) - 1, 3, axis=1),
    "padding": lambda x: [
        tf.pad(x, [[0, 0], [1, 2], [3, 0], [0, 1]], mode, 0 if mode != "CONSTANT" else 0.5)
        for mode in ("CONSTANT", "REFLECT", "SYMMETRIC")
    ],
    "pooling": lambda x: [
        pool(x, size, 2, padding)
        for pool, size, padding in product(
            (nn.max_pool2d, nn.avg_pool2d), (1, 3), ("SAME", "VALID")
        )
    ],
    "products": lambda x: [
        x @ M,
        tf.matmul(x, x, transpose_b=True),
        tf.einsum("nhwc,cd->nhd", x, M),
    ],
    "reductions": lambda x: [
        tf.reduce_sum(x),
        tf.reduce_max(x, [1, 3]),
        tf.reduce_prod(x, 3, keepdims=True),
        tf.reduce_any(x > 1, 2),
    ],
    "shapes": lambda x: [x, tf.shape(x), tf.size(x), tf.range(tf.shape(x)[1] // 3), tf.rank(x)],
    "slices": lambda x: [x[1], x[..., ::-1], x[:, None, -2, 1:-1:2], x[:, 5:1:-2, ..., None, 3]],
    "slices_by_size": lambda x: [tf.slice(x, [0, 1, 2, 0], [1, -1, 3, 2]), tf.reverse(x, [1, 3])],
    "splitting": lambda x: [*tf.split(x, 2, 3), *tf.split(x, [1, -1, 2], 2)],
    "squeezing": lambda x: [
        tf.squeeze(x[:, :1], 1),
        tf.expand_dims(x, 2),
        tf.tile(x, [1, 2, 1, 3]),
    ],
    "top_k": lambda x: list(nn.top_k(x, 2)),
    **{
        f"{kind}_{corners:d}{centres:d}": partial(resized, kind, corners, centres)
        for kind in ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic")
        for corners, centres in [(False, False), (True, False), (False, True)]
    },
}


def write(folder, function, x, shape):
    spec = tf.TensorSpec(shape, name="x")
    traced = tf.function(function, autograph=False).get_concrete_function(spec)
    frozen = convert_variables_to_constants_v2(traced)
    results = zip(frozen.outputs, frozen(tf.constant(x)), strict=True)

    folder.mkdir()
    (folder / "model.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    np.savez(folder / "feed.npz", x=x)
    np.savez(folder / "expected.npz", **{y.name.removesuffix(":0"): value for y, value in results})


def application(make, x):
    """Its weights are random. Its statistics are those of `x`, so that no signal dies away."""
    model = make(weights=None, classifier_activation=None)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.gamma.assign(1 + floats(*layer.gamma.shape) / 10)
            layer.beta.assign(floats(*layer.beta.shape) / 10)
    model(x, training=True)
    return model


def main(folder):
    keras.utils.set_random_seed(0)
    x = floats(2, 8, 9, 4)
    for name, function in OPERATIONS.items():
        write(folder / name, function, x, x.shape)
        write(
            folder / f"{name}_after_a_convolution",
            lambda x, function=function: function(nn.conv2d(x, W, 1, "SAME")),
            x,
            (None, None, None, 4),
        )

    images = floats(2, 224, 224, 3) * 50 + 128
    for name in ("MobileNetV2", "ResNet50", "EfficientNetB0"):
        model = application(getattr(keras.applications, name), images)
        write(folder / name, model, images, (None, 224, 224, 3))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
