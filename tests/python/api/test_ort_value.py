import gc

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from models import NUMBERS, assert_same, floats, load, make_model, node, sample
from onnx import TensorProto, helper

import redshank
from redshank import OrtValue

X = floats(2, 3)
QUERIES = "shape data_type element_type tensor_size_in_bytes device_name has_value is_tensor "
QUERIES += "is_sparse_tensor is_tensor_sequence data_ptr __dlpack_device__"


@pytest.mark.parametrize("dtype", [*NUMBERS, np.float16, np.bool_])
def test_describes_an_array_as_onnx_runtime_does(dtype):
    array = sample(dtype, 2, 3)
    ours, theirs = (
        engine.OrtValue.ortvalue_from_numpy(array) for engine in (redshank, onnxruntime)
    )

    for query in QUERIES.split():
        assert getattr(ours, query)() == getattr(theirs, query)(), query
    assert np.shares_memory(ours.numpy(), array)


@pytest.mark.parametrize("array", [X.T, X.astype(">f4"), np.array(3, np.float32)])
def test_any_layout_becomes_dense(array):
    held = OrtValue.ortvalue_from_numpy(array).numpy()

    assert held.flags.c_contiguous
    assert_same([held], [array.astype(np.float32)])


@pytest.mark.parametrize(
    ("element_type", "expected"),
    [(np.int32, "int32"), ("float32", "float"), (TensorProto.BFLOAT16, "bfloat16"), (8, "string")],
)
def test_is_made_from_a_shape_and_a_type(element_type, expected):
    value = OrtValue.ortvalue_from_shape_and_type([2, 1], element_type)

    assert (value.shape(), value.data_type()) == ([2, 1], f"tensor({expected})")


def test_bits_can_be_read_as_another_type():
    numbers = X.astype(ml_dtypes.bfloat16)
    value = OrtValue.ortvalue_from_numpy_with_onnx_type(numbers.view("u2"), TensorProto.BFLOAT16)

    assert_same([value.numpy()], [numbers])


@pytest.mark.parametrize("wrap", [np.asarray, OrtValue.ortvalue_from_numpy])
def test_an_update_keeps_the_address(wrap):
    array = np.zeros((3, 2), np.float32)
    OrtValue.ortvalue_from_numpy(array).update_inplace(wrap(X.T))

    assert_same([array], [X.T])


@pytest.mark.parametrize("export", [np.asarray, np.ndarray.__dlpack__])
def test_dlpack_shares_and_keeps_memory_both_ways(export):
    array = X.copy()
    address, value = array.ctypes.data, OrtValue.from_dlpack(export(array))
    del array
    gc.collect()
    value.update_inplace(-X)

    assert np.from_dlpack(value).ctypes.data == address
    assert onnxruntime.OrtValue.from_dlpack(value).data_ptr() == address
    assert_same([np.asarray(value)], [-X])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: OrtValue.ortvalue_from_numpy(X, "cuda"), "no device called 'cuda'"),
        (lambda: redshank.OrtDevice.make("dml", 0), "no device called 'dml'"),
        (lambda: OrtValue.ortvalue_from_numpy([1]), "from a NumPy array"),
        (lambda: OrtValue.ortvalue_from_shape_and_type([1], 99), "99 is not one of"),
        (lambda: OrtValue.ortvalue_from_numpy_with_onnx_type(X, 16), "another size"),
        (lambda: OrtValue.ortvalue_from_numpy_with_onnx_type(X, 22), "raw memory as int4"),
        (lambda: OrtValue.from_dlpack(X.T), "contiguous"),
        (lambda: OrtValue.ortvalue_from_numpy(X).update_inplace(X[0]), "3 elements of float32"),
        (lambda: OrtValue.ortvalue_from_numpy(X).update_inplace(X.view("i4")), "of int32"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        mistake()


def test_a_run_takes_and_gives_values():
    session = load(make_model([node("Neg", "x", "y")], {"x": X}))
    (y,) = session.run_with_ort_values(["y"], {"x": OrtValue.ortvalue_from_numpy(X)})

    assert_same([y.numpy(), *session.run(None, {"x": y})], [-X, X])
    with pytest.raises(TypeError, match="An OrtValue is needed"):
        session.run_with_ort_values(None, {"x": X})
    with pytest.raises(ValueError, match="Required inputs"):
        session.run_with_ort_values(None, {})


def test_a_sequence_passes_from_one_run_to_another():
    declared = helper.make_tensor_sequence_value_info("s", TensorProto.FLOAT, None)
    maker = make_model([node("SequenceConstruct", "x x", "s")], {"x": X})
    maker.graph.output[0].CopyFrom(declared)
    counter = make_model([node("SequenceLength", "s", "n")], {})
    counter.graph.input.append(declared)

    (s,) = load(maker).run_with_ort_values(None, {"x": OrtValue.ortvalue_from_numpy(X)})

    assert (s.is_tensor(), s.is_tensor_sequence()) == (False, True)
    assert (s.data_type(), s.element_type()) == ("seq(tensor(float))", TensorProto.FLOAT)
    assert load(counter).run_with_ort_values(None, {"s": s})[0].numpy() == 2
    with pytest.raises(RuntimeError, match=r"holds seq\(tensor\(float\)\), not a tensor"):
        s.numpy()
