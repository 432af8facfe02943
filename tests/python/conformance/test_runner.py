"""The C++ runner, on folders that are written here. REDSHANK_RUNNER says where it is built."""

import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from declarations import map_of, optional_of, passing_on, sequence_of, tensor_of
from onnx import TensorProto
from onnx_cases import write_folder

BUILT = Path(__file__).parents[3] / "build/tests/redshank_runner"
RUNNER = Path(os.environ.get("REDSHANK_RUNNER", BUILT))

pytestmark = pytest.mark.skipif(not RUNNER.exists(), reason="`make test` builds the runner.")

FLOATS = tensor_of(TensorProto.FLOAT)
X = np.float32([1, np.nan, -np.inf])
ONE, TWO = np.float32(1), np.float32(2)

# A type, a value, another value, and how the first is said to differ from the second.
VALUES = [
    (FLOATS, X, X * 1.01, "has 1 for element 0, not 1.00999"),
    (FLOATS, X, np.float32([1, 0, -np.inf]), "has nan for element 1, not 0"),
    (FLOATS, X, np.float32([1, np.nan, np.inf]), "has -inf for element 2, not inf"),
    (FLOATS, X, X[None], "is float32 (3), not float32 (1,3)"),
    (FLOATS, X, X.astype(float), "is float32 (3), not float64 (3)"),
    (tensor_of(TensorProto.INT64), np.int64([2**62]), np.int64([2**62 + 1]), "for element 0"),
    (tensor_of(TensorProto.COMPLEX64), np.complex64([1j]), np.complex64([2j]), "has 1 for"),
    (tensor_of(TensorProto.INT4), *np.array([[-8], [7]], ml_dtypes.int4), "has -8 for element 0"),
    (tensor_of(TensorProto.STRING), *np.array([["a"], ["b"]], object), "has a for element 0"),
    (sequence_of(FLOATS), [X], [X, X], "is a sequence of 1, not a sequence of 2"),
    (sequence_of(FLOATS, depth=2), [[X]], [[-X]], "has an item 0 that has an item 0 that has 1"),
    (map_of(TensorProto.INT64, FLOATS), {1: ONE, 2: TWO}, {2: ONE, 1: TWO}, "has an entry 0"),
    (map_of(TensorProto.STRING, FLOATS), {b"a": ONE}, {b"b": ONE}, "lacks the key of entry 0"),
    (optional_of(FLOATS), None, X, "is nothing, not float32 (3)"),
    (optional_of(sequence_of(FLOATS)), [X], None, "is a sequence of 1, not nothing"),
]


def run(*folders):
    outcome = subprocess.run([RUNNER, *folders], capture_output=True, text=True, check=False)
    return outcome.returncode, outcome.stdout.splitlines()


@pytest.mark.parametrize(("declared", "value", "other", "difference"), VALUES)
def test_each_kind_of_value_is_compared(tmp_path, declared, value, other, difference):
    right, wrong = ([value], [value]), ([value], [other])
    write_folder(tmp_path / "right", passing_on(declared), [right])
    write_folder(tmp_path / "deeper/wrong", passing_on(declared), [right, wrong])

    assert run(tmp_path / "right") == (0, ["1 of 1 cases pass."])
    status, (failure, count) = run(tmp_path)
    assert (status, count) == (1, "1 of 2 cases pass.")
    assert failure.startswith(f"{tmp_path}/deeper/wrong: In test_data_set_1, output 'x' ")
    assert difference in failure


@pytest.mark.parametrize(
    ("factor", "tolerances", "status"),
    [(1.0005, {}, 0), (1.0005, {"rtol": 1e-5}, 1), (1.05, {"rtol": 0, "atol": 0.1}, 0)],
)
def test_a_case_may_set_its_tolerances(tmp_path, factor, tolerances, status):
    write_folder(tmp_path / "case", passing_on(FLOATS), [([X], [X * factor])], **tolerances)

    assert run(tmp_path)[0] == status


@pytest.mark.parametrize(
    ("file", "contents"),
    [
        ("model.onnx", b"hello"),
        ("test_data_set_0/input_0.pb", b"\xff"),
        ("test_data_set_0/input_0.pb", None),
        ("test_data_set_0/output_0.pb", None),
        ("test_data_set_0/output_1.pb", b""),
    ],
)
def test_a_damaged_case_fails(tmp_path, file, contents):
    write_folder(tmp_path / "case", passing_on(FLOATS), [([X], [X])])
    path = tmp_path / "case" / file
    path.unlink() if contents is None else path.write_bytes(contents)

    status, (_, count) = run(tmp_path)
    assert (status, count) == (1, "0 of 1 cases pass.")


def test_having_nothing_to_check_is_a_failure(tmp_path):
    assert run(tmp_path)[0] == run(tmp_path / "absent")[0] == 2

    write_folder(tmp_path / "case", passing_on(FLOATS), [])
    assert run(tmp_path)[0] == 1
