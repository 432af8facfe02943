import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from models import assert_same, floats, load, make_model, node
from onnx import TensorProto

import redshank

X = floats(3, 3)
MODEL = make_model(
    [node("Neg", "x", "minus"), node("MatMul", "x x", "square")],
    {"x": X},
    outputs=["minus", "square"],
    dynamic=True,
)


def buffer_of(array, element_type=None):
    return "cpu", 0, element_type or array.dtype, array.shape, array.ctypes.data


@pytest.fixture(params=[redshank, onnxruntime], ids=lambda engine: engine.__name__)
def engine(request):
    """A test that takes this states what the two have in common."""
    return request.param


def test_outputs_come_in_the_order_that_they_were_bound(engine):
    session = engine.InferenceSession(MODEL.SerializeToString())
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("square")
    binding.bind_output("minus")
    assert not binding.get_outputs()[0].has_value()

    binding.synchronize_inputs()
    session.run_with_iobinding(binding)
    binding.synchronize_outputs()

    values, copies = (
        [value.numpy() for value in binding.get_outputs()],
        binding.copy_outputs_to_cpu(),
    )
    assert_same(values + copies, [X @ X, -X] * 2, atol=1e-6)
    assert not np.shares_memory(values[0], copies[0])


def test_buffers_are_read_and_written_in_place_at_each_run(engine):
    session = engine.InferenceSession(MODEL.SerializeToString())
    x, minus, square = X.copy(), np.empty_like(X), np.empty_like(X)
    binding = engine.IOBinding(session)
    binding.bind_input("x", *buffer_of(x, np.float32))
    binding.bind_output("minus", *buffer_of(minus, TensorProto.FLOAT))
    binding.bind_ortvalue_output("square", engine.OrtValue.ortvalue_from_numpy(square))

    for _ in range(2):
        x += 1
        session.run_with_iobinding(binding)
        assert_same([minus, square], [-x, x @ x], atol=1e-5)
    assert binding.get_outputs()[0].data_ptr() == minus.ctypes.data


def test_a_failed_run_is_a_runtime_error(engine):
    session = engine.InferenceSession(MODEL.SerializeToString())
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("minus")
    binding.clear_binding_outputs()
    with pytest.raises(RuntimeError, match="At least one output"):
        session.run_with_iobinding(binding)

    binding.bind_output("minus")
    binding.clear_binding_inputs()
    with pytest.raises(RuntimeError, match="Error in execution"):
        session.run_with_iobinding(binding)


def test_one_buffer_can_be_both_input_and_output():
    session, state = load(MODEL), redshank.OrtValue.ortvalue_from_numpy(X.copy())
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", state)
    binding.bind_ortvalue_output("square", state)
    binding.bind_output("minus")

    session.run_with_iobinding(binding)

    assert_same(binding.copy_outputs_to_cpu(), [X @ X, -X], atol=1e-6)


def test_an_output_without_a_buffer_follows_the_shape_of_each_run():
    session, kept = load(MODEL), []
    binding = session.io_binding()
    binding.bind_output("minus")
    for x in (X, X[:2, :2], X[:0, :0]):
        binding.bind_cpu_input("x", x)
        session.run_with_iobinding(binding)
        kept += binding.get_outputs()

    assert_same([value.numpy() for value in kept], [-X, -X[:2, :2], X[:0, :0]])


@pytest.mark.parametrize(
    ("dtype", "number"), [(np.bool_, TensorProto.BOOL), (ml_dtypes.bfloat16, TensorProto.BFLOAT16)]
)
def test_a_buffer_may_hold_any_bytes_beforehand(dtype, number):
    session = load(make_model([node("Cast", "x", "y", to=number)], {"x": X}))
    y = np.empty(X.shape, dtype)
    y.view(np.uint8)[...] = 0xAB
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("y", *buffer_of(y, number))

    session.run_with_iobinding(binding)

    assert y.tobytes() == X.astype(dtype).tobytes()


@pytest.mark.parametrize(
    "array",
    [np.zeros((3, 2), "f4"), np.zeros((3, 3), "i4"), np.frombuffer(bytes(36), "f4").reshape(3, 3)],
)
def test_an_unsuitable_buffer_is_refused_and_left_alone(array):
    session = load(MODEL)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_ortvalue_output("minus", redshank.OrtValue.ortvalue_from_numpy(array))

    with pytest.raises(RuntimeError, match="'minus'"):
        session.run_with_iobinding(binding)
    assert not array.any()


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("bind_cpu_input", ("z", X), "No input is called 'z'"),
        ("bind_output", ("z",), "No output is called 'z'"),
        ("bind_output", ("minus", "cuda"), "no device called 'cuda'"),
        ("bind_output", ("minus", "cpu", 0, None, None, 64), "needs an element_type and a shape"),
        ("bind_input", ("x", "cpu", 0, np.float32, [3], 0), "0 is not the address"),
        ("bind_input", ("x", "cpu", 0, np.float32, [-1], 64), "negative size"),
        ("bind_input", ("x", *buffer_of(X, object)), "raw memory as string"),
    ],
)
def test_mistakes_are_named(method, arguments, message):
    with pytest.raises((RuntimeError, ValueError), match=message):
        getattr(load(MODEL).io_binding(), method)(*arguments)
