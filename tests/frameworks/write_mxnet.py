"""Exports symbols with MXNet, and saves what it makes of them. It runs in its own environment.

python write_mxnet.py FOLDER [MOBILEFACE_FOLDER]
"""

import shutil
import sys
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet import sym as s
from mxnet.gluon.model_zoo import vision

generator = np.random.default_rng(0)
x = s.var("data", shape=(0, 4, 0, 0))
WINDOW = {"kernel": (3, 3), "stride": (2, 2)}

OPERATORS = {
    "activations": [
        *(s.Activation(x, kind) for kind in ("relu", "sigmoid", "tanh", "softrelu", "softsign")),
        *(s.LeakyReLU(x, act_type=kind) for kind in ("leaky", "elu", "prelu", "selu", "gelu")),
        s.hard_sigmoid(x),
    ],
    "adaptive_pooling": [s.contrib.AdaptiveAvgPooling2D(x, size) for size in (1, (3, 4))],
    "arithmetic": [x + x, x * x - 2, 3 / (x**2 + 1), s.maximum(x, 0), s.add_n(x, x, -x), 2**x],
    "batch_norm": [
        s.BatchNorm(x),
        s.BatchNorm(x, fix_gamma=False, eps=0.1),
        s.BatchNorm(x, axis=3),
    ],
    "broadcasting": [f(x, s.mean(x, (2, 3), True)) for f in (s.broadcast_mul, s.broadcast_sub)],
    "convolution": [
        s.Convolution(x, **WINDOW, num_filter=6, num_group=2, pad=(1, 0)),
        s.Convolution(x, kernel=(3, 1), dilate=(2, 1), num_filter=3, no_bias=True),
    ],
    "crop": [s.Crop(x, h_w=(3, 4), offset=(1, 2)), s.Crop(x, h_w=(3, 4), center_crop=True)],
    "deconvolution": [s.Deconvolution(x, **WINDOW, num_filter=2, pad=(1, 1), adj=(1, 0))],
    "fully_connected": [
        s.FullyConnected(s.relu(x), num_hidden=3, flatten=f) for f in (True, False)
    ],
    "functions": [f(s.abs(x) + 1) for f in (s.sqrt, s.rsqrt, s.log, s.exp, s.square, s.erf)],
    "normalization": [
        *(s.L2Normalization(x, mode=mode) for mode in ("instance", "channel", "spatial")),
        s.InstanceNorm(x),
        s.LayerNorm(x, axis=1),
        s.LRN(x, nsize=3, alpha=0.1),
    ],
    "padding": [
        s.pad(x, mode, (0, 0, 0, 0, 1, 2, 3, 0)) for mode in ("constant", "edge", "reflect")
    ],
    "pooling": [
        s.Pooling(x, **WINDOW, pad=(pad, pad), pool_type=kind, pooling_convention=convention)
        for kind in ("max", "avg")
        for convention in ("valid", "full")
        for pad in (0, 1)
    ],
    "products": [s.batch_dot(*[x.reshape((0, 0, -1))] * 2, transpose_b=True)],
    "reductions": [s.sum(x), s.max(x, 1), s.mean(x, 1, exclude=True), s.min(x, (1, -1), True)],
    "reshaping": [
        *(x.reshape(codes) for codes in [(0, -1), (-3, -2), (0, -4, -1, 2, 0, 0)]),
        s.reshape(x, (-1, 0), reverse=True),
        s.swapaxes(x, 1, 3),
        s.transpose(x),
        s.tile(x, (2, 1)),
    ],
    "resizing": [
        s.UpSampling(x, scale=2, sample_type="nearest"),
        s.UpSampling(x, scale=2, sample_type="bilinear", num_filter=4, num_args=2),
        s.contrib.BilinearResize2D(x, height=5, width=13),
    ],
    "slicing": [
        *s.split(x, 2),
        s.slice(x, (None, 3), (1, 0), (1, -2)),
        s.slice_axis(x, 2, -3, None),
        s.slice_like(x, s.Pooling(x, **WINDOW), axes=(2, 3)),
    ],
    "softmax": [s.softmax(x, axis=1, temperature=2), s.log_softmax(x), s.SoftmaxActivation(x)],
}


def floats(*shape):
    return generator.standard_normal(shape, np.float32)


def save_results(folder, data):
    """Runs the files as they were saved."""
    (symbol_file,), (weights_file,) = folder.glob("*.json"), folder.glob("*.params")
    symbol = mx.sym.load(str(symbol_file))
    executor = symbol.simple_bind(mx.cpu(), grad_req="null", data=data.shape)
    for name, value in dict(mx.nd.load(str(weights_file))).items():
        (executor.arg_dict | executor.aux_dict)[name[4:]][:] = value

    results = [y.asnumpy() for y in executor.forward(data=data)]
    np.savez(folder / "feed.npz", data=data)
    np.savez(folder / "expected.npz", **dict(zip(symbol.list_outputs(), results, strict=True)))


def write_operators(folder, symbol):
    data = floats(2, 4, 8, 9)
    arguments, _, states = symbol.infer_shape(data=data.shape)
    weights = {
        f"{kind}:{name}": mx.nd.array(abs(floats(*shape)))
        for kind, names, shapes in [
            ("arg", symbol.list_arguments(), arguments),
            ("aux", symbol.list_auxiliary_states(), states),
        ]
        for name, shape in zip(names, shapes, strict=True)
        if name != "data"
    }
    folder.mkdir()
    symbol.save(str(folder / "model-symbol.json"))
    mx.nd.save(str(folder / "model-0000.params"), weights)
    save_results(folder, data)


def write_network(folder, side):
    """Its weights are random. Its statistics come from random images, so no signal dies away."""
    network = vision.get_model(folder.name)
    network.initialize(mx.init.MSRAPrelu())
    network.apply(
        lambda block: block._kwargs.update(momentum=0) if hasattr(block, "gamma") else None
    )
    network.hybridize()
    data = floats(2, 3, side, side)
    with mx.autograd.train_mode():
        network(mx.nd.array(data)).wait_to_read()

    folder.mkdir()
    network.export(str(folder / "model"))
    save_results(folder, data)


def main(folder, published=None):
    mx.random.seed(0)
    for name, outputs in OPERATORS.items():
        write_operators(folder / name, s.Group(outputs))

    names = "resnet50_v1 resnet18_v2 mobilenet1.0 mobilenetv2_1.0 densenet121 squeezenet1.1 alexnet"
    for name in names.split():
        write_network(folder / name, 224)
    write_network(folder / "inceptionv3", 299)

    if published:
        shutil.copytree(published, folder / "mobileface")
        save_results(folder / "mobileface", floats(2, 3, 112, 112))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
