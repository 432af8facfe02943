"""Models that their authors published. They are not in the repository, so these may be skipped."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from redshank._cli.model import Model
from tests.python.legacy.checking import check, input_shapes, refusal, results_of
from tests.python.legacy.mxnet_cases import params
from tests.python.legacy.references import softmax
from tests.python.models import floats

ROOT = Path(__file__).resolve().parents[3]
FOLDER = Path(os.environ.get("LEGACY_MODELS", ROOT.parent / "shared" / "legacy"))

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="LEGACY_MODELS names no folder")


def reference(path):
    """An image with its channels first, and the outputs that another engine gave for it."""
    with np.load(path.with_suffix(".ref.npz")) as archive:
        outputs = {name.replace("__", "/"): array for name, array in archive.items()}
    shape = outputs.pop("input_shape")
    return np.float32(np.arange(shape.prod()) * 7919 % 251 / 251).reshape(shape), outputs


@pytest.mark.parametrize(
    "name",
    [
        "caffe/facemask/face_mask_detection.prototxt",
        "caffe/mtcnn/det1.prototxt",
        "caffe/mtcnn/det2.caffemodel",
        "caffe/mtcnn/det3.prototxt",
        "caffe/wechat_qr/detect.prototxt",
        "caffe/wechat_qr/sr.prototxt",
        "tensorflow/facemask/face_mask_detection.pb",
        "tensorflow/fsrcnn/FSRCNN-small_x3.pb",
        "tensorflow/fsrcnn/FSRCNN_x2.pb",
    ],
)
def test_matches_its_reference(name):
    path = FOLDER / name
    image, expected = reference(path)
    (input_name,) = input_shapes(path)
    feed = {input_name: image.transpose(0, 2, 3, 1) if path.suffix == ".pb" else image}
    check(path, feed, expected, outputs=list(expected), tolerance=1e-4)


@pytest.mark.parametrize("stage", ["det1", "det2", "det3"])
def test_mxnet_mtcnn_is_caffes_with_rows_and_columns_swapped(stage):
    image, expected = reference(FOLDER / "caffe/mtcnn" / stage)
    session = Model(FOLDER / f"mxnet/mtcnn/{stage}-symbol.json").load()
    results = results_of(session, {"data": image[:, ::-1].swapaxes(2, 3)})

    by_width = {x.shape[1]: x.swapaxes(2, 3) if x.ndim == 4 else x for x in results.values()}
    assert len(by_width) == len(expected)
    for wanted in expected.values():
        np.testing.assert_allclose(by_width[wanted.shape[1]], wanted, atol=1e-5)


def test_a_symbol_of_mxnets_first_release(tmp_path):
    sizes, weights = [12, 128, 64, 10], {}
    x = y = floats(2, 12)
    for i in (1, 2, 3):
        w, b = floats(sizes[i], sizes[i - 1]) / 8, floats(sizes[i])
        weights |= {f"fc{i}_weight": w, f"fc{i}_bias": b}
        y = (y if i == 1 else y.clip(0)) @ w.T + b
    for name in ("gamma", "beta", "moving_mean", "moving_var"):
        weights[f"batchnorm0_{name}"] = variance = abs(floats(10))
    y = softmax((y - variance) / np.sqrt(variance + 0.001) + variance, 1)

    shutil.copy(FOLDER / "mxnet/old_formats/save_000800.json", tmp_path)
    (tmp_path / "old.params").write_bytes(params(weights, version=0))
    check(tmp_path / "save_000800.json", {"data": x}, {"softmax_output": y})


def test_mxnets_oldest_arrays_are_read_to_their_end():
    """They are a list with no names, which no symbol could use."""
    folder = FOLDER / "mxnet/old_formats"
    fault = refusal(folder / "save_000800.json", companion=folder / "legacy_ndarray.v0")
    assert "Its 6 arrays have no names" in fault


def test_a_loop_is_refused_by_name():
    assert "Enter (" in refusal(FOLDER / "tensorflow/mtcnn/mtcnn.pb")


def test_a_network_without_its_weights_is_refused():
    assert "deploy.prototxt needs its weights" in refusal(
        FOLDER / "caffe/squeezenet/deploy.prototxt"
    )
