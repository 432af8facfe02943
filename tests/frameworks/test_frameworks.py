"""The readers against the frameworks themselves, each in an environment of its own."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from redshank._cli.model import Model
from tests.python.legacy import caffe_cases
from tests.python.legacy.checking import assert_close, check, converted_operators
from tests.python.legacy.test_published_models import FOLDER as PUBLISHED

TOLERANCE = 1e-4

# OpenCV lacks these layers or settings, or has other forms of them.
NOT_IN_OPENCV = {
    "arg_max",
    "arg_max_of_several",
    "axpy",
    "bias",
    "clip",
    "detection_output_of_nothing",
    "embed",
    "log",
    "lrn_within_channel",
    "lstm",
    "proposal",
    "proposal_in_python",
    "reduction",
    "slice",
    "split",
    "swish",
    "threshold",
    "tile",
    "upsample",
}


def run_script(name, environment, *arguments):
    command = [sys.executable, "-S", Path(__file__).with_name(name), *arguments]
    subprocess.run(command, env={"PYTHONPATH": Path(sys.prefix, environment)}, check=True)


def check_each(folder, model, subtests):
    for case in sorted(folder.iterdir()):
        with subtests.test(case.name):
            feed, expected = dict(np.load(case / "feed.npz")), dict(np.load(case / "expected.npz"))
            check(next(case.glob(model)), feed, expected, tolerance=TOLERANCE)


def test_tensorflow(tmp_path, subtests):
    run_script("write_tensorflow.py", "tensorflow", tmp_path)
    check_each(tmp_path, "*.pb", subtests)
    for name in ("MobileNetV2", "ResNet50", "EfficientNetB0"):
        assert converted_operators(tmp_path / name / "model.pb")["Transpose"] == 1, name


def test_mxnet(tmp_path, subtests):
    run_script("write_mxnet.py", "mxnet", tmp_path, *PUBLISHED.glob("mxnet/mobileface"))
    check_each(tmp_path, "*-symbol.json", subtests)


def test_caffe_as_opencv_reads_it(tmp_path, subtests):
    cases = {name: case for name, case in caffe_cases.CASES.items() if name not in NOT_IN_OPENCV}
    for name, case in cases.items():
        (tmp_path / name).mkdir()
        case.write(tmp_path / name)
        np.savez(tmp_path / name / "feed.npz", **case.feed)
    run_script("run_opencv.py", "opencv4", tmp_path)

    for name, case in cases.items():
        with subtests.test(name):
            (y,) = Model(tmp_path / name / "net.prototxt").load().run(None, case.feed)
            expected = np.load(tmp_path / name / "result.npy")
            if (
                name == "detection_output"
            ):  # SSD lists an image's boxes by label, and OpenCV does not.
                expected = expected[:, :, np.lexsort(expected[0, 0].T[1::-1])]
            assert_close({"y": y}, {"y": expected}, TOLERANCE)
