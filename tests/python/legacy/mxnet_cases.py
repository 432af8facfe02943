"""Small MXNet symbols, and what each should give."""

import json
import struct
from dataclasses import dataclass, field

import numpy as np

from tests.python.legacy import references as ref
from tests.python.legacy.references import by_channel
from tests.python.models import floats

X, FILTER, DENSE = floats(2, 4, 5, 6), floats(4, 2, 3, 3), floats(4, 120)
A, B = floats(4), floats(4, seed=1)


def params(weights, version=2):
    """Version 0 has sizes of 32 bits, 1 widens them, and 2 and 3 add a kind of storage."""

    def array(x):
        magic = struct.pack("<I", 0xF993FAC7 + version) * (version > 0) + bytes(4) * (version > 1)
        shape = struct.pack(f"<I{x.ndim}{'q' if version else 'I'}", x.ndim, *x.shape)
        return magic + shape + struct.pack("<3i", 1, 0, 0) + x.tobytes()

    names = [struct.pack("<Q", len(name) + 4) + f"arg:{name}".encode() for name in weights]
    count = struct.pack("<Q", len(weights))
    return b"".join(
        [struct.pack("<2Q", 0x112, 0), count, *map(array, weights.values()), count, *names]
    )


@dataclass
class Case:
    """One operator called "it", of `data` and then the weights."""

    op: str
    settings: dict
    result: np.ndarray
    weights: dict = field(default_factory=dict)
    feed: dict = field(default_factory=lambda: {"data": X})

    @property
    def expected(self):
        return {"it_output": self.result}

    def symbol(self, key="attrs"):
        nodes = [{"op": "null", "name": name, "inputs": []} for name in ("data", *self.weights)]
        inputs = [[index, 0, 0] for index in range(len(nodes))]
        settings = {name: str(value) for name, value in self.settings.items()}
        operator = {"op": self.op, "name": "it", key: settings, "inputs": inputs}
        return {"nodes": [*nodes, operator], "heads": [[len(nodes), 0, 0]]}

    def write(self, folder, symbol=None, version=2):
        (folder / "net-0000.params").write_bytes(params(self.weights, version))
        (folder / "net-symbol.json").write_text(json.dumps(symbol or self.symbol(), indent=2))
        return folder / "net-symbol.json"


_WINDOW = {"kernel": (3, 3), "stride": (2, 2)}
_STATISTICS = {"it_gamma": A, "it_beta": B, "it_moving_mean": -A, "it_moving_var": abs(B)}
_STANDARD = (X + by_channel(A)) / np.sqrt(by_channel(abs(B)) + 0.001)

CASES = {
    "activation": Case("Activation", {"act_type": "softrelu"}, np.log1p(np.exp(X))),
    "average_pool_counts_padding": Case(
        "Pooling",
        _WINDOW | {"pool_type": "avg", "pad": (1, 1)},
        ref.windows(X, (3, 3), 2, ((1, 1), (1, 1))).mean((4, 5)),
    ),
    "batch_norm": Case(
        "BatchNorm", {"fix_gamma": False}, _STANDARD * by_channel(A) + by_channel(B), _STATISTICS
    ),
    "batch_norm_ignores_gamma": Case("BatchNorm", {}, _STANDARD + by_channel(B), _STATISTICS),
    "clip": Case("clip", {"a_min": 0, "a_max": 0.5}, X.clip(0, 0.5)),
    "convolution": Case(
        "Convolution",
        _WINDOW | {"num_filter": 4, "num_group": 2, "pad": "(1L,0L)"},
        ref.convolve(X, FILTER, 2, stride=2, pads=((1, 1), (0, 0))) + by_channel(A),
        {"w": FILTER, "b": A},
    ),
    "deconvolution": Case(
        "Deconvolution", _WINDOW | {"num_filter": 2}, ref.spread(X, FILTER, 2), {"w": FILTER}
    ),
    "fully_connected": Case(
        "FullyConnected",
        {"num_hidden": 4},
        X.reshape(2, -1) @ DENSE.T + A,
        {"w": DENSE, "b": A},
        {"data": X.reshape(2, -1)},
    ),
    "l2_normalization": Case(
        "L2Normalization", {}, X / np.sqrt((X**2).sum((1, 2, 3), keepdims=True))
    ),
    "max_pool_rounds_up": Case(
        "Pooling",
        _WINDOW | {"pooling_convention": "full"},
        ref.max_pool(X, 3, 2, ((0, 0), (0, 1))),
    ),
    "prelu": Case(
        "LeakyReLU", {"act_type": "prelu"}, np.where(X > 0, X, X * by_channel(A)), {"slope": A}
    ),
    "reshape_codes": Case("Reshape", {"shape": (0, -4, 2, -1, -3)}, X.reshape(2, 2, 2, 30)),
    "scalar": Case("_rminus_scalar", {"scalar": 2.5}, 2.5 - X),
    "slice": Case("slice", {"begin": (None, 1), "end": (1, None)}, X[:1, 1:]),
    "softmax": Case("SoftmaxActivation", {"mode": "channel"}, ref.softmax(X, 1)),
    "softmax_of_rows": Case("SoftmaxActivation", {}, ref.softmax(X, 3)),
}
