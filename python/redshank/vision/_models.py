"""From a frame to a model's input, and from its boxes back."""

from collections.abc import Sequence
from typing import Literal, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from redshank import _core
from redshank.vision._arguments import (
    Array,
    Fit,
    Format,
    Frame,
    Interpolation,
    Matrix,
    Scalar,
    Size,
    frame_of,
)


def preprocess(
    image: Frame,
    size: Size,
    *,
    mean: Scalar = 0,
    std: Scalar = 1,
    scale: float = 1 / 255,
    format: Format | None = None,
    matrix: Matrix = "bt601",
    crop: Sequence[int] | None = None,
    fit: Fit = "stretch",
    shorter_side: int | None = None,
    padding: Scalar = 114,
    interpolation: Interpolation = "linear",
    color: Literal["rgb", "bgr", "gray"] = "rgb",
    layout: Literal["nchw", "nhwc"] = "nchw",
    dtype: DTypeLike = np.float32,
    out: Array | None = None,
) -> Array:
    """A batch of one image of (width, height), whose elements are (pixel * scale - mean) / std.

    The frame is uint8, and its `format` is by default grey, RGB or RGBA, according to its channels.
    A YUV frame may be a tuple of its planes. `crop` is (x, y, width, height). `mean`, `std` and
    `padding` are in the order of `color`. `out` may lack the batch's axis.
    """
    framing = crop, fit, shorter_side
    options = framing, interpolation, color, scale, mean, std, padding, layout, dtype
    return cast(Array, _core.vision.preprocess(frame_of(image, format, matrix), size, options, out))


def restore_boxes(
    boxes: ArrayLike,
    frame_size: Size,
    size: Size,
    *,
    crop: Sequence[int] | None = None,
    fit: Fit = "stretch",
    shorter_side: int | None = None,
) -> Array:
    """Takes boxes from a model's input back to the frame, given what `preprocess` was.

    Boxes are N x 4: left, top, right and bottom. They are clipped to the crop.
    """
    return cast(
        Array, _core.vision.restore_boxes(boxes, frame_size, size, (crop, fit, shorter_side))
    )


def non_max_suppression(
    boxes: ArrayLike,
    scores: ArrayLike,
    iou_threshold: float = 0.5,
    *,
    score_threshold: float | None = None,
    classes: ArrayLike | None = None,
    limit: int | None = None,
) -> Array:
    """The indices of the boxes that stay, best first. With `classes`, each has its own contest."""
    return cast(
        Array,
        _core.vision.non_max_suppression(
            boxes, scores, (iou_threshold, score_threshold, classes, limit)
        ),
    )
