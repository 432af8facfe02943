"""Edges, corners, objects and motion."""

from dataclasses import astuple, dataclass
from typing import cast

from numpy.typing import ArrayLike

from redshank import _core
from redshank.vision._arguments import Array, Border, Image, Scalar, Size


@dataclass(frozen=True, kw_only=True)
class Hog:
    """The form of a histogram of oriented gradients. The defaults are those of Dalal and Triggs."""

    window: Size = (64, 128)
    block: Size = 16
    block_stride: Size = 8
    cell: Size = 8
    bins: int = 9
    signed_gradient: bool = False
    gamma_correction: bool = True
    stride: Size | None = None  # from one window to the next: by default, a cell


_PEOPLE = Hog()


def canny(
    image: Image,
    low: float,
    high: float,
    *,
    aperture: int = 3,
    l2_gradient: bool = False,
    border: Border = "replicate",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """One channel, which is 255 on the edges of an image of uint8."""
    return cast(
        Array,
        _core.vision.canny(image, low, high, (aperture, l2_gradient, (border, border_value)), out),
    )


def corner_harris(
    image: Image,
    block_size: int = 3,
    aperture: int = 3,
    k: float = 0.04,
    *,
    border: Border = "reflect_101",
    border_value: Scalar = 0,
    out: Array | None = None,
) -> Array:
    """The float32 response of each pixel, for one channel of uint8 or float32."""
    return cast(
        Array,
        _core.vision.corner_harris(image, (block_size, aperture, k, (border, border_value)), out),
    )


def good_features_to_track(
    image: Image,
    max_corners: int | None = None,
    quality: float = 0.01,
    min_distance: float = 1,
    *,
    use_harris: bool = False,
    block_size: int = 3,
    aperture: int = 3,
    k: float = 0.04,
) -> Array:
    """Corners as N x 2, best first. Each has more than `quality` times the greatest response."""
    response = block_size, aperture, k, ("reflect_101", 0)
    selection = max_corners, quality, min_distance, use_harris, response
    return cast(Array, _core.vision.good_features_to_track(image, selection))


def fast_corners(image: Image, threshold: int = 10, *, suppress: bool = True) -> Array:
    """FAST's corners in one channel of uint8, as N x 3: x, y and score."""
    return cast(Array, _core.vision.fast_corners(image, threshold, suppress))


def hog_descriptors(image: Image, hog: Hog = _PEOPLE) -> Array:
    """The descriptor of each window of an image of uint8, as rows x columns x length."""
    return cast(Array, _core.vision.hog_descriptors(image, astuple(hog)))


def hog_detect(
    image: Image,
    weights: ArrayLike,
    hog: Hog = _PEOPLE,
    *,
    threshold: float = 0,
    scale: float = 1.05,
    group_threshold: int = 2,
) -> tuple[Array, Array]:
    """The boxes and scores that a linear classifier finds at every scale, best first.

    There is a weight for each element of a descriptor, and perhaps a bias after those. Like windows
    merge, and stay if there are more than `group_threshold`. 0 keeps every window as it is.
    """
    return cast(
        tuple[Array, Array],
        _core.vision.hog_detect(image, weights, astuple(hog), (threshold, scale, group_threshold)),
    )


def calc_optical_flow_pyr_lk(
    previous: Image,
    next: Image,
    points: ArrayLike,
    *,
    window: Size = 21,
    max_level: int = 3,
    iterations: int = 30,
    epsilon: float = 0.01,
    min_eigenvalue: float = 1e-4,
    guesses: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """Follows N x 2 points from one grey image of uint8 to the next.

    Gives their new places, whether each was found, and the mean difference of its two windows.
    """
    return cast(
        tuple[Array, Array, Array],
        _core.vision.calc_optical_flow_pyr_lk(
            previous,
            next,
            points,
            (window, max_level, iterations, epsilon, min_eigenvalue, guesses),
        ),
    )
