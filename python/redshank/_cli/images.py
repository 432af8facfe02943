"""Image files as a model's inputs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from redshank import NodeArg, vision
from redshank._cli.terminal import format_shape
from redshank._element_types import element_type_of

_TYPES = ("tensor(float)", "tensor(float16)", "tensor(uint8)")
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Preparation:
    """What the flags say. Where they are silent, the input's declaration decides."""

    size: str | None = None
    mean: str | None = None
    std: str | None = None
    fit: Literal["stretch", "letterbox", "center_crop"] | None = None


def is_image(path: Path) -> bool:
    return Image.registered_extensions().get(path.suffix.lower()) in Image.OPEN


@dataclass(frozen=True)
class ImageFile:
    """A decoded file, which waits to be told which input it is for."""

    path: Path
    image: Image.Image

    @classmethod
    def read(cls, path: Path) -> Self:
        with path.open("rb") as file:
            try:
                image = ImageOps.exif_transpose(Image.open(file))
            except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
                cause = (
                    "its format is unknown" if isinstance(error, UnidentifiedImageError) else error
                )
                raise ValueError(f"{path} is not a readable image: {cause}.") from error

        if image.mode.startswith("I;16"):  # Pillow would clip it to eight bits, not scale it.
            levels = np.asarray(image).astype(np.uint16)
            image = Image.fromarray(vision.convert_to(levels, np.uint8, 1 / 257))
        elif image.mode in ("I", "F"):
            raise ValueError(f"{path} has 32-bit pixels of unknown range. Give it as a .npy file.")
        return cls(path, image)

    def to_input(self, declaration: NodeArg, preparation: Preparation) -> NDArray[Any]:
        form = _Form.of(declaration, self.path)
        is_colour, is_bytes = form.channels == 3, form.dtype == np.uint8
        mean, std = (_IMAGENET_MEAN, _IMAGENET_STD) if is_colour and not is_bytes else (0, 1)

        batch = vision.preprocess(
            self.image.convert("RGB" if is_colour else "L"),
            _parse_size(preparation.size)
            or (form.width or self.image.width, form.height or self.image.height),
            mean=_parse_numbers("--mean", preparation.mean) or mean,
            std=_parse_numbers("--std", preparation.std) or std,
            scale=1 if is_bytes else 1 / 255,
            fit=preparation.fit or "center_crop",
            interpolation="pillow_bilinear",
            color="rgb" if is_colour else "gray",
            layout=form.layout,
            dtype=form.dtype,
        )
        return batch if len(declaration.shape) == 4 else batch[0]


@dataclass(frozen=True)
class _Form:
    """The image that an input takes. A side is None if it is open."""

    dtype: np.dtype[Any]
    layout: Literal["nchw", "nhwc"]
    channels: int
    height: int | None
    width: int | None

    @classmethod
    def of(cls, declaration: NodeArg, path: Path) -> Self:
        sizes = [size if isinstance(size, int) and size > 0 else None for size in declaration.shape]
        if declaration.type in _TYPES and len(sizes) in (3, 4):
            dtype = element_type_of(declaration.type).dtype
            first, middle, last = sizes[-3:]
            if first in (1, 3) or (first is None and last not in (1, 3)):
                return cls(dtype, "nchw", first or 3, middle, last)
            if last in (1, 3):
                return cls(dtype, "nhwc", last, first, middle)

        raise ValueError(
            f"{path} is an image, but input '{declaration.name}' is a {declaration.type} of shape "
            f"{format_shape(declaration.shape)}. An image needs float32, float16 or uint8, with "
            "one or three channels."
        )


def _parse_size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    sides = text.lower().split("x")
    if len(sides) > 2 or not all(side.strip().isdecimal() for side in sides):
        raise ValueError(f"--image-size '{text}' is not of the form WIDTHxHEIGHT, or one number.")
    return int(sides[0]), int(sides[-1])


def _parse_numbers(flag: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(
            f"{flag} '{text}' is not a number, or numbers with commas between."
        ) from None
