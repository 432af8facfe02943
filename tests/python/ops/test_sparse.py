"""SparseToDenseMatMul, on every format."""

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import redshank
from tests.python.models import assert_same, load, make_model, sample
from tests.python.ops.microsoft import fused

TYPES = [np.float32, np.float64, np.int32, np.int64, np.uint32, np.uint64]


def mostly_zeros(dtype, *shape):
    return (sample(np.uint8, *shape) * (sample(np.uint8, *shape, seed=1) < 30)).astype(dtype)


def product_model(a, b, **attributes):
    """Sizes are left open, as ONNX Runtime's shape rule ignores transposition."""
    model = make_model(*fused("SparseToDenseMatMul", a, b, **attributes), dynamic=True)
    declared = model.graph.input[0].type
    element_type = declared.tensor_type.elem_type
    declared.CopyFrom(helper.make_sparse_tensor_type_proto(element_type, [None, None]))
    return model


def coordinates(engine, a):
    indices = np.ascontiguousarray(np.argwhere(a))
    cpu = engine.OrtDevice.make("cpu", 0)
    return engine.SparseTensor.sparse_coo_from_numpy(list(a.shape), a[a != 0], indices, cpu)


def compressed_rows(engine, a):
    columns = np.nonzero(a)[1].copy()
    starts = np.concatenate([[0], np.count_nonzero(a, axis=1).cumsum()])
    cpu = engine.OrtDevice.make("cpu", 0)
    return engine.SparseTensor.sparse_csr_from_numpy(list(a.shape), a[a != 0], columns, starts, cpu)


def multiply(engine, model, sparse, b):
    feed = {
        "x0": engine.OrtValue.ort_value_from_sparse_tensor(sparse),
        "x1": engine.OrtValue.ortvalue_from_numpy(b),
    }
    session = engine.InferenceSession(model.SerializeToString())
    return [value.numpy() for value in session.run_with_ort_values(None, feed)]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("form", [coordinates, compressed_rows])
@pytest.mark.parametrize(("trans_a", "trans_b"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_it_is_the_dense_product_on_both_engines(dtype, form, trans_a, trans_b):
    a, b = mostly_zeros(dtype, 7, 9), sample(np.uint8, 9, 5).astype(dtype)
    stored_a, stored_b = (a.T.copy() if trans_a else a), (b.T.copy() if trans_b else b)
    model = product_model(stored_a, stored_b, transA=trans_a, transB=trans_b)

    for engine in (redshank, onnxruntime):
        assert_same(multiply(engine, model, form(engine, stored_a), stored_b), [a @ b])


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_alpha_scales_a_product_large_enough_to_share_out(dtype):
    a, b = mostly_zeros(dtype, 300, 200), sample(np.uint8, 200, 70).astype(dtype)
    model = product_model(a, b, alpha=-2.0)
    assert_same(multiply(redshank, model, coordinates(redshank, a), b), [-2 * (a @ b)])


def test_a_sparse_initializer_is_multiplied_too():
    a, b = mostly_zeros(np.float32, 4, 6), sample(np.uint8, 6, 3).astype(np.float32)
    model = make_model(*fused("SparseToDenseMatMul", a, b))
    del model.graph.input[0]
    values = numpy_helper.from_array(a[a != 0], "x0")
    indices = numpy_helper.from_array(np.flatnonzero(a))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, a.shape))

    assert_same(load(model).run(None, {"x1": b}), [a @ b])


def test_sizes_that_clash_are_an_error():
    a, b = mostly_zeros(np.float32, 4, 6), np.ones((5, 3), np.float32)
    with pytest.raises(Exception, match=r"cannot multiply a sparse \(4,6\) by \(5,3\)"):
        multiply(redshank, product_model(a, b), coordinates(redshank, a), b)


def test_a_dense_value_is_no_sparse_input():
    a, b = mostly_zeros(np.float32, 4, 6), np.ones((6, 3), np.float32)
    with pytest.raises(Exception, match=r"must be sparse_tensor\(float\)"):
        load(product_model(a, b)).run(None, {"x0": a, "x1": b})
