import re
import runpy
from pathlib import Path

import numpy as np
from PIL import Image

from tests.python.vision.pictures import photograph

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_the_manuals_example_holds():
    manual = (EXAMPLES.parent / "docs/vision.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    exec(code, {})


def test_tracked_corners_follow_a_pan_and_are_drawn(tmp_path):
    example = runpy.run_path(str(EXAMPLES / "track_corners.py"))
    frames = [photograph("camera", 1)[3 * i : 3 * i + 400, 5 * i : 5 * i + 400] for i in range(3)]

    paths = example["track"](frames)
    assert len(paths) > 100
    np.testing.assert_allclose(np.median(np.diff(paths, axis=1), axis=0), [[-5, -3]] * 2, atol=0.01)

    files = [tmp_path / f"{i}.png" for i in range(3)]
    for frame, file in zip(frames, files, strict=True):
        Image.fromarray(frame).save(file)
    example["main"](tmp_path / "paths.png", *files)
    x, y = np.median(paths[:1, -1], axis=0).round()
    assert Image.open(tmp_path / "paths.png").getpixel((x, y)) == (255, 0, 0)
