import cv2
import numpy as np
import pytest
from PIL import Image

from redshank import vision
from tests.python.vision.pictures import assert_within, photograph, pictures

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
NORMALIZED = {"mean": MEAN, "std": STD}
LEVEL = 1 / 255 / min(STD) + 1e-6
ROUNDING = 2**-21  # of a product under 8, and of a sum under 4
RAW = {"scale": 1, "layout": "nhwc", "dtype": np.uint8}


def normalized(rgb):
    return ((np.asarray(rgb) / 255 - MEAN) / STD).astype(np.float32).transpose(2, 0, 1)[None]


@pytest.mark.parametrize("size", [(224, 224), (1, 1), (640, 31)])
def test_it_is_a_resize_and_a_normalisation(size):
    for image in pictures(channels=[3]):
        actual = vision.preprocess(image, size, **NORMALIZED)
        assert_within(actual, normalized(vision.resize(image, size)), ROUNDING)
        assert_within(actual, normalized(cv2.resize(image, size)), LEVEL)
        assert_within(
            vision.preprocess(image, size), cv2.dnn.blobFromImage(image, 1 / 255, size), 1.001 / 255
        )


@pytest.mark.parametrize("interpolation", ["nearest", "linear", "cubic", "area", "pillow_bicubic"])
@pytest.mark.parametrize("color", ["rgb", "bgr", "gray"])
@pytest.mark.parametrize(
    "source", ["gray", "rgb", "bgr", "rgba", "bgra", "nv12", "nv21", "i420", "i444", "yuyv", "uyvy"]
)
def test_every_format_is_converted_cropped_and_then_resized(source, color, interpolation):
    frame = vision.cvt_color(photograph()[:, :450], "rgb", source)
    whole = vision.cvt_color(frame, source, color)
    for x, y, width, height in (
        (0, 0, 450, 300),
        (33, 71, 417, 100),
        (449, 299, 1, 1),
        (6, 2, 31, 40),
    ):
        expected = vision.resize(whole[y : y + height, x : x + width], (96, 120), interpolation)
        options = {"format": source, "color": color, "interpolation": interpolation, **RAW}
        actual = vision.preprocess(frame, (96, 120), crop=(x, y, width, height), **options)
        assert_within(actual[0], np.atleast_3d(expected))


def test_channels_tell_grey_from_rgba():
    gray, rgba = photograph(channels=1), photograph(channels=4)
    assert_within(vision.preprocess(gray, 64), vision.preprocess(np.dstack([gray] * 3), 64))
    assert_within(vision.preprocess(rgba, 64), vision.preprocess(rgba[..., :3], 64))
    assert_within(vision.preprocess(Image.fromarray(rgba), 64), vision.preprocess(rgba, 64))


@pytest.mark.parametrize("name", ["bilinear", "bicubic"])
@pytest.mark.parametrize("turns", [0, 1])
def test_a_centre_crop_is_torchvisions_on_pillow(name, turns):
    image = np.rot90(photograph("coffee"), turns)
    resized, corner = ((384, 256), (80, 16)) if turns == 0 else ((256, 384), (16, 80))
    expected = Image.fromarray(image).resize(resized, Image.Resampling[name.upper()])
    expected = expected.crop((*corner, corner[0] + 224, corner[1] + 224))

    options = {"fit": "center_crop", "shorter_side": 256, "interpolation": f"pillow_{name}"}
    assert_within(
        vision.preprocess(image, 224, **options, **NORMALIZED), normalized(expected), LEVEL
    )


def test_a_centre_crop_just_covers_by_default():
    image = photograph("coffee")
    actual = vision.preprocess(image, (100, 200), fit="center_crop", **RAW)
    assert_within(actual[0], vision.resize(image, (300, 200))[:, 100:200])


@pytest.mark.parametrize(
    ("size", "placed"), [((320, 320), (0, 53, 320, 213)), ((301, 100), (75, 0, 150, 100))]
)
def test_a_letterbox_pads_both_sides(size, placed):
    image = photograph("coffee")
    x, y, width, height = placed
    expected = np.empty((*size[::-1], 3), np.uint8)
    expected[:] = (1, 114, 200)
    expected[y : y + height, x : x + width] = vision.resize(image, (width, height))

    options = {"fit": "letterbox", "padding": (1, 114, 200)}
    assert_within(
        vision.preprocess(image, size, **options, **NORMALIZED), normalized(expected), ROUNDING
    )
    assert_within(vision.preprocess(image, size, **options, **RAW)[0], expected)


def test_narrow_types_round_and_saturate():
    image = photograph()
    levels = vision.resize(image, 64).transpose(2, 0, 1)[None]
    assert_within(vision.preprocess(image, 64, dtype=np.float16), (levels / 255).astype(np.float16))
    actual = vision.preprocess(image, 64, scale=2, mean=200, dtype=np.int8)
    assert_within(actual, np.clip(levels * 2.0 - 200, -128, 127).astype(np.int8))


def test_it_fills_its_place_in_a_batch():
    batch = np.zeros((3, 3, 32, 48), np.float32)
    expected = vision.preprocess(photograph(), (48, 32))
    place = batch[0]
    assert vision.preprocess(photograph(), (48, 32), out=place) is place
    vision.preprocess(photograph(), (48, 32), out=batch[2:, ::-1])
    assert_within(batch, np.concatenate([expected, np.zeros_like(expected), expected[:, ::-1]]))


@pytest.mark.parametrize(
    "framing",
    [
        {},
        {"fit": "letterbox"},
        {"fit": "center_crop", "shorter_side": 256},
        {"fit": "letterbox", "crop": (150, 20, 301, 370)},
    ],
    ids=str,
)
def test_a_box_that_is_found_in_the_input_maps_back_to_the_frame(framing):
    frame = np.zeros((400, 600), np.uint8)
    frame[120:300, 210:380] = 255
    ys, xs = np.nonzero(vision.preprocess(frame, 224, padding=0, **framing)[0, 0] > 0.5)
    box = [xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]
    assert_within(
        vision.restore_boxes([box], (600, 400), 224, **framing),
        np.float32([[210, 120, 380, 300]]),
        1.4,
    )


def test_boxes_are_clipped_to_the_frame():
    boxes = vision.restore_boxes([[-5, 0, 50, 100]], (200, 100), 100, fit="letterbox")
    assert boxes.tolist() == [[0, 0, 100, 100]]


def test_suppression_is_opencvs():
    generator = np.random.default_rng(0)
    rects = generator.uniform(20, 200, (500, 4))
    boxes = np.hstack([rects[:, :2], rects[:, :2] + rects[:, 2:]])
    scores, classes = generator.random(500, np.float32), generator.integers(0, 4, 500)

    kept = vision.non_max_suppression(boxes, scores, 0.4, score_threshold=0.2)
    assert kept.tolist() == list(cv2.dnn.NMSBoxes(rects.tolist(), scores, 0.2, 0.4))
    by_class = list(cv2.dnn.NMSBoxesBatched(rects.tolist(), scores, classes, 0, 0.4))
    assert vision.non_max_suppression(boxes, scores, 0.4, classes=classes).tolist() == by_class
    assert (
        vision.non_max_suppression(boxes, scores, 0.4, classes=classes, limit=7).tolist()
        == by_class[:7]
    )
    assert vision.non_max_suppression(boxes[:0], scores[:0]).shape == (0,)
