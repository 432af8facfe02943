"""Each image function at 1080p, beside what a user of OpenCV would write."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
import skimage.data
from PIL import Image

from redshank import vision

Run = Callable[[], object]

SIZE = 1920, 1080
MEAN, STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


@dataclass(frozen=True)
class Case:
    name: str
    ours: Run
    theirs: Run


def photograph() -> Any:
    """Photographs at their own resolution, side by side, so that there is detail everywhere."""
    views = skimage.data.stereo_motorcycle()[0], skimage.data.astronaut(), skimage.data.coffee()
    strip = np.hstack([view[:400] for view in views] * 2)
    rows = [np.roll(strip, 500 * row, axis=1) for row in range(3)]
    return np.ascontiguousarray(np.vstack(rows)[: SIZE[1], : SIZE[0]])


def _normalized(rgb: Any) -> Any:
    scaled = np.asarray(rgb).astype(np.float32) / 255
    return np.ascontiguousarray(((scaled - MEAN) / STD).transpose(2, 0, 1)[None])


def preprocessing(bgr: Any) -> list[Case]:
    """The lines are those that are usual in examples: convert, resize, scale and transpose."""
    nv12 = vision.cvt_color(bgr, "bgr", "nv12")
    pillow = Image.fromarray(bgr)
    ours = partial(vision.preprocess, mean=MEAN, std=STD)

    def lines(frame: Any, code: int, side: int) -> Any:
        return _normalized(cv2.resize(cv2.cvtColor(frame, code), (side, side)))

    def letterbox_lines() -> Any:
        small = cv2.resize(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), (640, 360))
        whole = cv2.copyMakeBorder(small, 140, 140, 0, 0, cv2.BORDER_CONSTANT, value=(114,) * 3)
        return np.ascontiguousarray(whole.transpose(2, 0, 1)[None]).astype(np.float32) / 255

    def blob(side: int) -> Any:
        return cv2.dnn.blobFromImage(bgr, 1 / 255, (side, side), (124, 116, 104), swapRB=True)

    return [
        Case(
            "BGR to 224, vs OpenCV and NumPy",
            lambda: ours(bgr, 224, format="bgr"),
            lambda: lines(bgr, cv2.COLOR_BGR2RGB, 224),
        ),
        Case(
            "NV12 to 224, vs OpenCV and NumPy",
            lambda: ours(nv12, 224, format="nv12"),
            lambda: lines(nv12, cv2.COLOR_YUV2RGB_NV12, 224),
        ),
        Case(
            "BGR to a letterbox of 640, vs OpenCV and NumPy",
            lambda: vision.preprocess(bgr, 640, format="bgr", fit="letterbox"),
            letterbox_lines,
        ),
        Case(
            "BGR to 224, vs blobFromImage", lambda: ours(bgr, 224, format="bgr"), lambda: blob(224)
        ),
        Case(
            "BGR to 640, vs blobFromImage", lambda: ours(bgr, 640, format="bgr"), lambda: blob(640)
        ),
        Case(
            "Bicubic to 224, vs Pillow and NumPy",
            lambda: ours(bgr, 224, interpolation="pillow_bicubic"),
            lambda: _normalized(pillow.resize((224, 224), Image.Resampling.BICUBIC)),
        ),
    ]


def functions(rgb: Any) -> list[Case]:
    """Images are RGB where that is usual, and grey otherwise."""
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    return [
        *_pixels(rgb, gray),
        *_colors(rgb),
        *_filters(rgb, gray),
        *_geometry(rgb, gray),
        *_statistics(gray),
        *_features(gray),
    ]


def _same(
    name: str, ours: Callable[..., object], theirs: Callable[..., object], *arguments: Any
) -> Case:
    return Case(name, partial(ours, *arguments), partial(theirs, *arguments))


def _pixels(rgb: Any, gray: Any) -> list[Case]:
    other = rgb[::-1].copy()
    total = np.zeros(gray.shape, np.float32)
    dx, dy = (cv2.Sobel(gray, cv2.CV_32F, order, 1 - order) for order in (1, 0))
    table = np.arange(256, dtype=np.uint8)[::-1].copy()
    return [
        _same("add", vision.add, cv2.add, rgb, other),
        _same("subtract", vision.subtract, cv2.subtract, rgb, other),
        Case(
            "multiply",
            lambda: vision.multiply(rgb, other, 1 / 255),
            lambda: cv2.multiply(rgb, other, scale=1 / 255),
        ),
        _same("absdiff", vision.absdiff, cv2.absdiff, rgb, other),
        _same("bitwise_and", vision.bitwise_and, cv2.bitwise_and, rgb, other),
        _same("bitwise_or", vision.bitwise_or, cv2.bitwise_or, rgb, other),
        _same("bitwise_xor", vision.bitwise_xor, cv2.bitwise_xor, rgb, other),
        _same("bitwise_not", vision.bitwise_not, cv2.bitwise_not, rgb),
        _same("accumulate", vision.accumulate, cv2.accumulate, gray, total),
        _same("accumulate_square", vision.accumulate_square, cv2.accumulateSquare, gray, total),
        _same(
            "accumulate_weighted",
            vision.accumulate_weighted,
            cv2.accumulateWeighted,
            gray,
            np.ones_like(total) + gray,
            0.1,
        ),
        _same("magnitude", vision.magnitude, cv2.magnitude, dx, dy),
        _same("phase", vision.phase, cv2.phase, dx, dy),
        Case(
            "convert_to",
            lambda: vision.convert_to(dx, np.uint8, 0.5, 128),
            lambda: cv2.convertScaleAbs(dx, alpha=0.5, beta=128),
        ),
        _same("lut", vision.lut, cv2.LUT, rgb, table),
        Case(
            "threshold",
            lambda: vision.threshold(gray, 127),
            lambda: cv2.threshold(gray, 127, 255, cv2.THRESH_BINARY),
        ),
        _same("in_range", vision.in_range, cv2.inRange, rgb, (20, 30, 40), (200, 210, 220)),
        _same("extract_channel", vision.extract_channel, cv2.extractChannel, rgb, 1),
        _same("split", vision.split, cv2.split, rgb),
        _same("merge", vision.merge, cv2.merge, cv2.split(rgb)),
    ]


def _colors(rgb: Any) -> list[Case]:
    conversions: list[tuple[Any, Any, int]] = [
        ("rgb", "gray", cv2.COLOR_RGB2GRAY),
        ("rgb", "bgr", cv2.COLOR_RGB2BGR),
        ("rgba", "rgb", cv2.COLOR_RGBA2RGB),
        ("nv12", "rgb", cv2.COLOR_YUV2RGB_NV12),
        ("yuyv", "rgb", cv2.COLOR_YUV2RGB_YUYV),
        ("rgb", "i420", cv2.COLOR_RGB2YUV_I420),
    ]
    cases = []
    for source, target, code in conversions:
        frame = vision.cvt_color(rgb, "rgb", source)
        cases.append(
            Case(
                f"cvt_color {source} to {target}",
                partial(vision.cvt_color, frame, source, target),
                partial(cv2.cvtColor, frame, code),
            )
        )
    return cases


def _filters(rgb: Any, gray: Any) -> list[Case]:
    generator = np.random.default_rng(0)
    matrix, vector = generator.random((5, 5), np.float32) / 12, generator.random(7, np.float32) / 4
    square, disc = np.ones((3, 3), np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
    return [
        _same("box_filter 5", vision.box_filter, cv2.blur, rgb, (5, 5)),
        _same("gaussian_blur 5", vision.gaussian_blur, cv2.GaussianBlur, rgb, (5, 5), 0),
        _same("gaussian_blur 13", vision.gaussian_blur, cv2.GaussianBlur, rgb, (13, 13), 2),
        Case(
            "filter_2d 5",
            lambda: vision.filter_2d(rgb, matrix),
            lambda: cv2.filter2D(rgb, -1, matrix),
        ),
        Case(
            "sep_filter_2d 7",
            lambda: vision.sep_filter_2d(rgb, vector, vector),
            lambda: cv2.sepFilter2D(rgb, -1, vector, vector),
        ),
        Case("sobel", lambda: vision.sobel(gray, 1, 0), lambda: cv2.Sobel(gray, cv2.CV_16S, 1, 0)),
        Case(
            "scharr", lambda: vision.scharr(gray, 1, 0), lambda: cv2.Scharr(gray, cv2.CV_16S, 1, 0)
        ),
        *(
            _same(f"median_blur {size}", vision.median_blur, cv2.medianBlur, gray, size)
            for size in (3, 5, 9)
        ),
        _same("erode 3", vision.erode, cv2.erode, gray, square),
        _same("dilate, a disc of 7", vision.dilate, cv2.dilate, gray, disc),
    ]


def _geometry(rgb: Any, gray: Any) -> list[Case]:
    turn = cv2.getRotationMatrix2D((960, 540), 15, 1.1)
    perspective = np.vstack([turn, [4e-5, -6e-5, 1]])
    ys, xs = np.mgrid[: SIZE[1], : SIZE[0]].astype(np.float32)
    maps = xs + 9 * np.sin(ys / 40), ys + 9 * np.cos(xs / 40)

    def resize(name: str, image: Any, size: tuple[int, int], interpolation: Any) -> Case:
        flag = getattr(cv2, f"INTER_{interpolation.upper()}")
        return Case(
            f"resize {name}, {interpolation}",
            lambda: vision.resize(image, size, interpolation),
            lambda: cv2.resize(image, size, interpolation=flag),
        )

    return [
        *(
            resize("to 720p", rgb, (1280, 720), kind)
            for kind in ("nearest", "linear", "cubic", "area")
        ),
        resize("grey to 720p", gray, (1280, 720), "linear"),
        resize("to half", rgb, (960, 540), "area"),
        resize("to 1440p", rgb, (2560, 1440), "linear"),
        _same("warp_affine", vision.warp_affine, cv2.warpAffine, rgb, turn, SIZE),
        _same("warp_affine, grey", vision.warp_affine, cv2.warpAffine, gray, turn, SIZE),
        _same(
            "warp_perspective", vision.warp_perspective, cv2.warpPerspective, rgb, perspective, SIZE
        ),
        Case(
            "remap",
            lambda: vision.remap(rgb, *maps),
            lambda: cv2.remap(rgb, *maps, cv2.INTER_LINEAR),
        ),
        _same("pyr_down", vision.pyr_down, cv2.pyrDown, gray),
        _same("pyr_up", vision.pyr_up, cv2.pyrUp, gray),
    ]


def _statistics(gray: Any) -> list[Case]:
    return [
        Case(
            "calc_hist",
            lambda: vision.calc_hist(gray),
            lambda: cv2.calcHist([gray], [0], None, [256], [0, 256]),
        ),
        _same("equalize_hist", vision.equalize_hist, cv2.equalizeHist, gray),
        _same("integral", vision.integral, cv2.integral, gray),
        _same("mean_std_dev", vision.mean_std_dev, cv2.meanStdDev, gray),
        _same("min_max_loc", vision.min_max_loc, cv2.minMaxLoc, gray),
    ]


def _features(gray: Any) -> list[Case]:
    moved = vision.warp_affine(gray, cv2.getRotationMatrix2D((960, 540), 0.7, 1.01), SIZE)
    points = vision.good_features_to_track(gray, 1000, 0.01, 10)
    fast, hog = cv2.FastFeatureDetector_create(20), cv2.HOGDescriptor()
    weights = cv2.HOGDescriptor.getDefaultPeopleDetector()
    hog.setSVMDetector(weights)
    return [
        _same("canny", vision.canny, cv2.Canny, gray, 50, 150),
        _same("corner_harris", vision.corner_harris, cv2.cornerHarris, gray, 3, 3, 0.04),
        _same(
            "good_features_to_track",
            vision.good_features_to_track,
            cv2.goodFeaturesToTrack,
            gray,
            1000,
            0.01,
            10,
        ),
        Case("fast_corners", lambda: vision.fast_corners(gray, 20), lambda: fast.detect(gray)),
        Case(
            "hog_descriptors",
            lambda: vision.hog_descriptors(gray, vision.Hog(stride=32)),
            lambda: hog.compute(gray, (32, 32)),
        ),
        Case(
            "hog_detect",
            lambda: vision.hog_detect(gray, weights, scale=1.2),
            lambda: hog.detectMultiScale(gray, scale=1.2),
        ),
        Case(
            "calc_optical_flow_pyr_lk",
            lambda: vision.calc_optical_flow_pyr_lk(gray, moved, points),
            lambda: cv2.calcOpticalFlowPyrLK(gray, moved, points, None),
        ),
    ]
