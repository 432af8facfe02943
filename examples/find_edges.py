"""Finds the edges of a disc with Sobel's filters: by single operators, and then as one graph."""

import numpy as np
from numpy.typing import NDArray

from redshank import compute

ACROSS = np.outer([1, 2, 1], [-1, 0, 1])
SOBEL = np.array([[ACROSS], [ACROSS.T]], np.float32)
CHANNEL_AXIS = [1]

Image = NDArray[np.float32]


def disc(radius: int) -> Image:
    """A batch of one image, with one channel."""
    y, x = np.ogrid[-radius - 2 : radius + 3, -radius - 2 : radius + 3]
    return np.array([[np.hypot(x, y) <= radius + 0.5]], np.float32)


def by_operators(image: Image) -> Image:
    gradient = compute.configure("Conv", constants={1: SOBEL}, pads=[1, 1, 1, 1])
    length = compute.configure("ReduceL2", constants={1: CHANNEL_AXIS})
    edges: Image = length(gradient(image))
    return edges


def by_graph(image: Image) -> Image:
    graph = compute.GraphBuilder()
    pixels = graph.input("image", np.float32, ["batch", 1, "height", "width"])
    gradient = graph.node("Conv", pixels, SOBEL, pads=[1, 1, 1, 1])
    graph.output("edges", graph.node("ReduceL2", gradient, CHANNEL_AXIS))
    edges: Image = graph.build().run(None, {"image": image})[0]
    return edges


def main() -> None:
    image = disc(7)
    for left, right in zip(by_operators(image)[0, 0], by_graph(image)[0, 0], strict=True):
        print("".join("##" if strength > 2 else "  " for strength in [*left, *right]).rstrip())


if __name__ == "__main__":
    main()
