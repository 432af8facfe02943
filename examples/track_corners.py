"""Follows corners through frames, and draws their paths on the last one.

python examples/track_corners.py RESULT.png FRAME FRAME...
"""

import sys
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from redshank import vision


def track(frames: list[NDArray[np.uint8]]) -> NDArray[np.float32]:
    """The paths of the corners that are never lost, as corners x frames x 2."""
    paths = vision.good_features_to_track(frames[0], max_corners=300, min_distance=12)[:, None]
    for before, after in pairwise(frames):
        there, found, _ = vision.calc_optical_flow_pyr_lk(before, after, paths[:, -1])

        # A match is believed if it leads back to where it came from.
        back, found_again, _ = vision.calc_optical_flow_pyr_lk(after, before, there)
        returns = np.linalg.norm(back - paths[:, -1], axis=1) < 0.5
        paths = np.concatenate([paths, there[:, None]], axis=1)[found & found_again & returns]
    return paths


def main(result: str, *files: str) -> None:
    images = [Image.open(file).convert("RGB") for file in files]
    paths = track([vision.cvt_color(image, "rgb", "gray") for image in images])

    pen = ImageDraw.Draw(images[-1])
    for path in paths.tolist():
        pen.line([tuple(point) for point in path], fill="yellow", width=2)
        pen.circle(path[-1], radius=3, fill="red")
    images[-1].save(result)
    print(f"Drew {len(paths)} paths in {result}.")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
