"""Layers in plain NumPy. Images have their channels first."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def windows(x, taps, stride=1, pads=((0, 0), (0, 0)), dilation=1, fill=0):
    padded = np.pad(x, ((0, 0), (0, 0), *pads), constant_values=fill)
    reach = [(size - 1) * dilation + 1 for size in taps]
    view = sliding_window_view(padded, reach, (2, 3))
    return view[:, :, ::stride, ::stride, ::dilation, ::dilation]


def convolve(x, weights, groups=1, **window):
    parts = np.split(windows(x, weights.shape[2:], **window), groups, 1), np.split(weights, groups)
    products = [np.einsum("nchwij,mcij->nmhw", *pair) for pair in zip(*parts, strict=True)]
    return np.concatenate(products, 1)


def spread(x, weights, stride):
    """A transposed convolution, uncropped."""
    sparse = np.zeros((*x.shape[:2], *((np.array(x.shape[2:]) - 1) * stride + 1)), x.dtype)
    sparse[..., ::stride, ::stride] = x
    pads = [(size - 1, size - 1) for size in weights.shape[2:]]
    return convolve(sparse, weights.swapaxes(0, 1)[..., ::-1, ::-1], pads=pads)


def max_pool(x, size, stride, pads=((0, 0), (0, 0))):
    return windows(x, (size, size), stride, pads, fill=-np.inf).max((4, 5))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def by_channel(vector):
    return vector[:, None, None]


def suppress(boxes, scores, most_overlap, margin=0):
    """The places of the boxes that are kept, best first. `margin` is added to their sizes."""

    def area(first, second):
        return np.prod(np.maximum(second - first + margin, 0))

    def overlap(a, b):
        shared = area(np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:]))
        return shared / (area(a[:2], a[2:]) + area(b[:2], b[2:]) - shared)

    kept = []
    for place in np.argsort(-scores, kind="stable"):
        if all(overlap(boxes[place], boxes[other]) <= most_overlap for other in kept):
            kept.append(place)
    return kept
