import io

import numpy as np
import pytest
from PIL import Image

from tests.python.models import check_operator, check_operator_error, sample

PIXELS = sample(np.uint8, 5, 7, 3)


def encoded(pixels, file_format, mode=None, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, file_format, **options)
    return np.frombuffer(file.getvalue(), np.uint8)


@pytest.mark.parametrize("file_format", ["PNG", "BMP", "PPM"])
def test_lossless_files_give_their_pixels_in_any_format(file_format):
    colour, grey = encoded(PIXELS, file_format), encoded(PIXELS[..., 0], file_format)
    check_operator("ImageDecoder", colour, expected=PIXELS)
    check_operator("ImageDecoder", colour, pixel_format="BGR", expected=PIXELS[..., ::-1])
    check_operator("ImageDecoder", grey, pixel_format="Grayscale", expected=PIXELS[..., :1])
    check_operator("ImageDecoder", grey, expected=PIXELS[..., [0, 0, 0]])


def test_transparency_is_dropped():
    pixels = sample(np.uint8, 3, 4, 4)
    check_operator("ImageDecoder", encoded(pixels, "PNG"), expected=pixels[..., :3])


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_jpeg_gives_what_pillow_reads(mode, progressive):
    file = encoded(sample(np.uint8, 32, 48, 3), "JPEG", mode, progressive=progressive)
    expected = np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))
    check_operator("ImageDecoder", file, expected=expected)


def with_too_many_codes(jpeg):
    counts = jpeg.index(b"\xff\xc4") + 5  # of the first Huffman table, by length
    return jpeg[:counts] + b"\xff" * 16 + jpeg[counts + 16 :]


@pytest.mark.parametrize(
    "file",
    [
        b"",
        b"not an image",
        encoded(PIXELS, "PNG")[:60].tobytes(),
        encoded(PIXELS, "GIF").tobytes(),
        b"P6 20000 20000 255 ",
        b"P5 1 1 65535 ab",
        with_too_many_codes(encoded(PIXELS, "JPEG").tobytes()),
    ],
    ids=["empty", "text", "truncated", "gif", "huge", "16 bits", "huffman"],
)
@pytest.mark.parametrize(("pixel_format", "channels"), [("BGR", 3), ("Grayscale", 1)])
def test_what_cannot_be_decoded_gives_an_empty_image(file, pixel_format, channels):
    file, expected = np.frombuffer(file, np.uint8), np.zeros((0, 0, channels), np.uint8)
    check_operator("ImageDecoder", file, pixel_format=pixel_format, expected=expected)


def test_an_unknown_pixel_format_is_refused():
    check_operator_error("pixel_format 'YUV'", "ImageDecoder", np.uint8([0]), pixel_format="YUV")
