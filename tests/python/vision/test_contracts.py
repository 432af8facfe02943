"""What holds for every function: regions, `out`, threads, undefined borders and errors."""

import ctypes
import inspect
import mmap
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

from redshank import vision
from tests.python.vision.pictures import assert_within, noise, photograph

TURN = [[0.9, 0.2, -20], [-0.2, 0.9, 40]]
YS, XS = np.mgrid[:200, :300].astype(np.float32) * 1.7 - 9.25

# Those that take one grey image of bytes, and give an image.
CALLS = {
    "add": (7,),
    "subtract": (7,),
    "multiply": (0.5,),
    "absdiff": (99,),
    "bitwise_and": (0x3C,),
    "bitwise_or": (0x3C,),
    "bitwise_xor": (0x3C,),
    "bitwise_not": (),
    "convert_to": (np.int16, 3),
    "lut": (noise(256),),
    "threshold": (120,),
    "in_range": (50, 120),
    "extract_channel": (0,),
    "cvt_color": ("gray", "bgra"),
    "box_filter": ((4, 7),),
    "gaussian_blur": (7,),
    "filter_2d": (np.eye(3) / 3,),
    "sep_filter_2d": ([0.5, 0.5], [0.25, 0.5, 0.25]),
    "sobel": (1, 0),
    "scharr": (0, 1),
    "median_blur": (5,),
    "rank_filter": (3, 2),
    "erode": ((5, 2),),
    "dilate": (np.eye(3),),
    "local_maxima": (),
    "resize": ((700, 401), "cubic"),
    "warp_affine": (TURN, (400, 310), "cubic"),
    "warp_perspective": ([*TURN, [1e-4, 0, 1]], (400, 310)),
    "remap": (XS, YS, "nearest"),
    "pyr_down": (),
    "pyr_up": (),
    "preprocess": (200,),
    "equalize_hist": (),
    "integral": (),
    "canny": (30, 90),
    "corner_harris": (4,),
}

# Those that give something else.
SUMMARIES = {
    "calc_hist": (),
    "mean_std_dev": (),
    "min_max_loc": (),
    "good_features_to_track": (),
    "fast_corners": (),
    "hog_descriptors": (),
    "hog_detect": (noise(3780, np.float32),),
    "calc_optical_flow_pyr_lk": (np.roll(photograph(channels=1), 2, 1), noise((99, 2))),
}


def call(name, image, **options):
    return getattr(vision, name)(image, *(CALLS | SUMMARIES)[name], **options)


def takes(name, parameter):
    return parameter in inspect.signature(getattr(vision, name)).parameters


@pytest.fixture
def image():
    return photograph(channels=1)


@pytest.fixture
def set_threads():
    yield vision.set_num_threads
    vision.set_num_threads(0)


@pytest.mark.parametrize("name", CALLS | SUMMARIES)
def test_any_view_gives_what_its_copy_does(name, image):
    larger = noise((700, 1000))
    views = (
        larger[3:303, 5:456],
        larger[302:2:-1, 549:],
        larger[:600:2, :902:2],
        larger.T[:300, :451],
    )
    for view in views:
        view[:] = image
        np.testing.assert_equal(call(name, view), call(name, image))


def fenced(image, at_end):
    """A copy that touches a page which faults."""
    size = -(-image.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), np.uint8)
    for page in memory[: mmap.PAGESIZE], memory[-mmap.PAGESIZE :]:
        assert ctypes.CDLL(None).mprotect(page.ctypes, ctypes.c_size_t(page.size), 0) == 0

    start = mmap.PAGESIZE + (size - image.nbytes if at_end else 0)
    copy = memory[start : start + image.nbytes].view(image.dtype).reshape(image.shape)
    copy[...] = image
    return copy


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("at_end", [False, True])
def test_nothing_is_touched_before_or_after_an_image(name, at_end):
    channels = [1] if name in ("cvt_color", "equalize_hist", "corner_harris") else [1, 3]
    for width, count in product([1, 45, 46, 135, 136, 137, 200], channels):
        image = noise((9, width, count))
        expected = call(name, image)
        out = fenced(np.zeros_like(expected), at_end)
        assert_within(call(name, fenced(image, at_end), out=out), expected)


@pytest.mark.parametrize("name", CALLS | SUMMARIES)
def test_threads_change_nothing(name, image, set_threads):
    set_threads(1)
    expected = call(name, image)
    for threads in (2, 3, 7):
        set_threads(threads)
        assert vision.get_num_threads() == threads
        np.testing.assert_equal(call(name, image), expected)


def test_many_threads_may_call_at_once(image):
    expected = {name: call(name, image) for name in CALLS}
    with ThreadPoolExecutor(6) as pool:
        for name, result in pool.map(lambda name: (name, call(name, image)), list(CALLS) * 4):
            assert_within(result, expected[name])


@pytest.mark.parametrize("name", CALLS)
def test_out_may_be_a_region_and_nothing_around_it_changes(name, image):
    expected = call(name, image)
    for step in (1, 2):
        larger = np.full([step * side + 2 for side in expected.shape], 5, expected.dtype)
        place = tuple(slice(1, -1, step) for _ in expected.shape)
        if expected.ndim == 3 and step == 1:
            larger, place = larger[..., 1:-1].copy(), place[:2]
        out = larger[place]

        assert call(name, image, out=out) is out
        assert_within(out, expected)
        out[:] = 5
        assert np.all(larger == 5)


@pytest.mark.parametrize("name", CALLS)
def test_out_may_overlap_the_image(name, image):
    expected = call(name, image)
    for offset in (0, 452):
        memory = np.zeros(offset + max(image.nbytes, expected.nbytes), np.uint8)
        source = memory[: image.size].reshape(image.shape)
        source[:] = image
        out = memory[offset : offset + expected.nbytes].view(expected.dtype).reshape(expected.shape)
        assert_within(call(name, source, out=out), expected)


@pytest.mark.parametrize(
    "name", [name for name in CALLS if takes(name, "border") and name != "canny"]
)
def test_an_undefined_border_reports_where_no_border_matters(name, image):
    result = call(name, image, border="undefined")
    x, y, width, height = result.valid
    assert width * height > 0.5 * result.size

    inside = np.s_[y : y + height, x : x + width]
    for value in (0, 255):
        assert_within(
            np.asarray(result[inside]),
            call(name, image, border="constant", border_value=value)[inside],
        )


def test_the_valid_region_of_a_filter_is_all_that_its_window_allows(image):
    assert vision.box_filter(image, (4, 7), border="undefined").valid == (2, 3, 448, 294)
    assert vision.canny(image, 1, 2, border="undefined").valid == (2, 2, 447, 296)
    for kind in (image, image.astype(np.float32)):
        assert vision.pyr_down(kind, border="undefined").valid == (1, 1, 224, 148)
        assert vision.resize(kind[:, 1:], (225, 150), border="undefined").valid == (0, 0, 225, 150)
    assert vision.box_filter(image[:2], 3, border="undefined").valid == (0, 0, 0, 0)
    assert vision.warp_affine(
        image, [[1, 0, 10.5], [0, 1, -4]], (451, 300), border="undefined"
    ).valid == (11, 0, 440, 296)


def test_arrays_as_other_libraries_make_them_are_read_rightly():
    image = noise((20, 200), np.uint16)
    expected = vision.median_blur(image, 3)
    unaligned = np.frombuffer(b"." + image.tobytes(), np.uint16, offset=1).reshape(image.shape)
    assert_within(vision.median_blur(unaligned, 3), expected)
    assert_within(vision.median_blur(image.astype(">u2"), 3), expected)
    assert_within(vision.median_blur(image[..., None], np.int64(3)), expected[..., None])
    assert_within(vision.median_blur(image, np.full((3, 3), 255, np.uint8).view(bool)), expected)


def test_importing_the_package_is_enough():
    code = "import redshank; print(redshank.vision.resize.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "resize\n"


GREY, RGB = np.zeros((6, 8), np.uint8), np.zeros((6, 8, 3), np.uint8)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            lambda: vision.resize(RGB / 255, 4),
            "resize: the image is float64 but must be float32, uint8, uint16 or int16",
        ),
        (lambda: vision.resize(RGB.T, 4), r"shape \(3,8,6\), but must be height x width"),
        (lambda: vision.resize(RGB[None], 4), r"shape \(1,6,8,3\)"),
        (lambda: vision.resize(None, 4), "the image is missing"),
        (lambda: vision.resize("cat.jpg", 4), "expected an array of numbers, not 'cat.jpg'"),
        (lambda: vision.resize(RGB[:0], 4), "8 wide and 0 high"),
        (lambda: vision.resize(RGB, (4, -1)), "the result is 4 wide and -1 high"),
        (lambda: vision.resize(RGB, (4, 2.5)), "expected an integer of 64 bits, not 2.5"),
        (lambda: vision.resize(RGB, RGB.shape), r"expected \(width, height\), not \(6, 8, 3\)"),
        (
            lambda: vision.resize(RGB, 4, "lanczos"),
            "must be 'nearest', .* or 'pillow_bicubic', not 'lanczos'",
        ),
        (
            lambda: vision.resize(RGB, 4, out=RGB.copy()),
            r"must have one shape, but are \(6,8,3\) and \(4,4,3\)",
        ),
        (lambda: vision.resize(RGB, 4, "\udc80"), r"must be 'nearest', .*, not '\\udc80'"),
        (lambda: vision.resize(RGB, 4, "linear\0"), r"must be 'nearest', .*, not 'linear\\x00'"),
        (lambda: vision.sobel(GREY, 1, 0, out=GREY.copy()), "out is uint8 but must be int16"),
        (lambda: vision.erode(GREY, out=np.broadcast_to(GREY, GREY.shape)), "writable"),
        (
            lambda: vision.add(GREY, RGB),
            r"the images must have one shape, but are \(6,8\) and \(6,8,3\)",
        ),
        (lambda: vision.add(RGB, (1, 2)), "has 2 numbers, but there are 3 channels"),
        (lambda: vision.bitwise_and(GREY, 256), "does not fit in uint8"),
        (lambda: vision.accumulate(GREY, GREY.tolist()), "writable NumPy array"),
        (
            lambda: vision.lut(GREY, GREY[0]),
            r"the shape of the table is \(8\), but must be \(256\)",
        ),
        (lambda: vision.merge([GREY, GREY.astype(np.int16)]), "plane 1 is int16 but must be uint8"),
        (lambda: vision.extract_channel(RGB, 3), "from 0 to 2, not 3"),
        (lambda: vision.cvt_color(RGB, "nv12", "rgb"), "has 3 channels, but one in NV12 has 1"),
        (lambda: vision.cvt_color(GREY[:4], "nv12", "rgb"), "1.5 times as many rows"),
        (
            lambda: vision.cvt_color(RGB[:5], "rgb", "i420"),
            "even width and height, but this one is 8x5",
        ),
        (
            lambda: vision.cvt_color((GREY, GREY), "nv12", "rgb"),
            r"shape \(6,8\), but must have \(3,4,2\)",
        ),
        (lambda: vision.gaussian_blur(GREY, 4), "must be odd"),
        (lambda: vision.gaussian_blur(GREY, 0), "needs a sigma"),
        (lambda: vision.gaussian_blur(GREY, 3, np.nan), "sigma must be"),
        (lambda: vision.median_blur(GREY, 4), "odd number of pixels, not 16"),
        (lambda: vision.erode(GREY, GREY), "all zeros"),
        (lambda: vision.rank_filter(GREY, 3, 9), "has 9 pixels, so it has no rank 9"),
        (lambda: vision.sobel(GREY, 3, 0), "orders must be from 0 to 2"),
        (lambda: vision.warp_affine(GREY, np.eye(3), 4), r"shape \(3, 3\), but must be 2x3"),
        (lambda: vision.warp_affine(GREY, np.zeros((2, 3)), 4), "has no inverse"),
        (lambda: vision.warp_affine(GREY, TURN, 4, "area"), "nearest, linear or cubic"),
        (lambda: vision.warp_perspective(GREY, np.full((3, 3), np.nan), 4), "must be finite"),
        (lambda: vision.pyr_up(GREY, (17, 12)), "twice the image's 8x6, or one less"),
        (lambda: vision.laplacian_reconstruct([GREY, GREY]), "level 1 and half of the one before"),
        (
            lambda: vision.preprocess(RGB, 4, crop=(5, 0, 4, 4)),
            r"4x4 at \(5, 0\) is not within the image of 8x6",
        ),
        (lambda: vision.preprocess(RGB, 4, std=(1, 0, 1)), "must not be zero"),
        (lambda: vision.preprocess(RGB, 4, shorter_side=8), "only for a centre crop"),
        (lambda: vision.preprocess(RGB, 4, dtype=np.float64), "the result's type is float64"),
        (
            lambda: vision.non_max_suppression(np.ones((3, 4)), [1, 2]),
            r"the scores is \(2\), but must be \(3\)",
        ),
        (lambda: vision.calc_hist(GREY, 4, (5, 5)), "the range must rise"),
        (lambda: vision.equalize_hist(RGB), "has 3 channels, but must have one"),
        (lambda: vision.canny(GREY, 1, 2, aperture=4), "must be 3, 5 or 7"),
        (lambda: vision.hog_descriptors(GREY, vision.Hog(cell=5)), "no whole number of cells"),
        (lambda: vision.hog_detect(GREY, [1, 2]), "2 weights, but a descriptor has 3780"),
        (lambda: vision.calc_optical_flow_pyr_lk(GREY, GREY.T, [[1, 1]]), "must have one shape"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()


def test_a_result_too_large_for_the_machine_is_a_memory_error():
    with pytest.raises(MemoryError, match="resize"):
        vision.resize(RGB, 4_000_000)
