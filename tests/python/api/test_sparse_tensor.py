"""`SparseTensor`, beside ONNX Runtime's."""

import pickle

import numpy as np
import onnxruntime
import pytest
from declarations import passing_on
from models import MICROSOFT, assert_same, floats, load, make_model, node
from onnx import TensorProto, helper

import redshank
from redshank.capi.onnxruntime_pybind11_state import InvalidArgument

DENSE = np.array([[0, 1, 0], [2, 0, 3]], np.float32)
VALUES, B = DENSE[DENSE != 0], floats(3, 4)
DECLARED = helper.make_sparse_tensor_type_proto(TensorProto.FLOAT, [2, 3])

POSITIONS, COORDINATES, ROWS = [[1, 3, 5]], [[[0, 1], [1, 0], [1, 2]]], [[1, 0, 2], [0, 1, 3]]
both_engines = pytest.mark.parametrize("engine", [redshank, onnxruntime])


def sparse(engine, indices, values=VALUES, shape=(2, 3)):
    """COO for one array of indices, and CSR for two."""
    kind = engine.SparseTensor
    make = kind.sparse_coo_from_numpy if len(indices) == 1 else kind.sparse_csr_from_numpy
    return make(shape, values, *map(np.asarray, indices), engine.OrtDevice.make("cpu", 0))


def wrapped(engine, indices):
    return engine.OrtValue.ort_value_from_sparse_tensor(sparse(engine, indices))


def product_session(engine):
    model = make_model([node("SparseToDenseMatMul", "a b", "y", domain=MICROSOFT)], {"b": B})
    for declarations in (model.graph.input, model.graph.output):
        declarations.append(helper.make_value_info("a", DECLARED))
    return engine.InferenceSession(model.SerializeToString())


@pytest.mark.parametrize(
    ("indices", "values"),
    [
        (POSITIONS, VALUES),
        (COORDINATES, VALUES.astype(np.int8)),
        ([np.ravel(COORDINATES).astype(np.int32)], VALUES),
        (ROWS, VALUES.astype(np.float64)),
        (POSITIONS, np.array(["a", "", "bé"])),
        ([np.zeros(0, int)], VALUES[:0]),
        ([np.zeros(0, int)] * 2, VALUES[:0]),
    ],
)
def test_it_describes_itself_as_onnx_runtimes_does(indices, values):
    def describe(engine):
        tensor = sparse(engine, indices, values)
        if len(indices) == 1:
            parts = [tensor.as_coo_view().indices()]
        else:
            parts = [tensor.as_csrc_view().inner(), tensor.as_csrc_view().outer()]
        arrays = [tensor.dense_shape(), tensor.values(), *parts]
        facts = [
            tensor.format().name,
            int(tensor.format()),
            tensor.data_type(),
            tensor.device_name(),
        ]
        facts += [np.shares_memory(tensor.values(), values), parts[0].flags.writeable]

        value = engine.OrtValue.ort_value_from_sparse_tensor(tensor)
        queries = (
            "is_tensor is_sparse_tensor is_tensor_sequence has_value data_type element_type shape"
        )
        return arrays, facts + [getattr(value, query)() for query in queries.split()]

    (arrays, facts), (peer_arrays, peer_facts) = describe(redshank), describe(onnxruntime)
    assert_same(arrays, peer_arrays)
    assert facts == peer_facts


@both_engines
def test_blocks_are_made_by_the_native_class(engine):
    native, values = engine.capi._pybind_state, floats(2, 2, 2)
    device = native.OrtDevice(native.OrtDevice.cpu(), native.OrtDevice.default_memory(), 0)
    indices = np.array([[0, 1], [1, 0]], np.int32)

    tensor = native.SparseTensor.blocksparse_from_numpy([4, 4], values, indices, device)

    assert tensor.format == engine.OrtSparseFormat.ORT_SPARSE_BLOCK_SPARSE
    assert_same([engine.SparseTensor(tensor).values()], [values])


@both_engines
@pytest.mark.parametrize(
    "mistake",
    [
        lambda engine: sparse(engine, [[1, 3]]),
        lambda engine: sparse(engine, POSITIONS, VALUES[None]),
        lambda engine: sparse(engine, [[1, 0, 2], [0, 3]]),
        lambda engine: sparse(engine, ROWS, shape=[6]),
        lambda engine: sparse(engine, POSITIONS).as_csrc_view(),
        lambda engine: sparse(engine, ROWS).as_coo_view(),
        lambda engine: sparse(engine, ROWS).as_blocksparse_view(),
        lambda engine: sparse(engine, ROWS).to_cuda(engine.OrtDevice.make("cpu", 0)),
        lambda engine: wrapped(engine, ROWS).numpy(),
        lambda engine: engine.OrtValue.ortvalue_from_numpy(B).as_sparse_tensor(),
    ],
    ids=range(10),
)
def test_a_mistake_is_a_runtime_error(engine, mistake):
    with pytest.raises(RuntimeError):
        mistake(engine)


def test_fractional_indices_are_refused():
    with pytest.raises(RuntimeError, match="indices must be integers"):
        sparse(redshank, [[1, 3, 4.5]])


@both_engines
@pytest.mark.parametrize("indices", [COORDINATES, ROWS])
def test_it_is_an_input_and_an_output_of_each_kind_of_run(engine, indices):
    session, a = product_session(engine), wrapped(engine, indices)
    b, binding = engine.OrtValue.ortvalue_from_numpy(B), session.io_binding()
    binding.bind_ortvalue_input("a", a)
    binding.bind_ortvalue_input("b", b)
    binding.bind_output("y")

    y, passed = session.run(None, {"a": a, "b": B})
    y_value, passed_value = session.run_with_ort_values(None, {"a": a, "b": b})
    session.run_with_iobinding(binding)

    assert_same([y, y_value.numpy(), *binding.copy_outputs_to_cpu()], [DENSE @ B] * 3, atol=1e-6)
    assert_same([passed.values(), passed_value.as_sparse_tensor().values()], [VALUES] * 2)
    assert passed.format == a.as_sparse_tensor().format()
    declared = session.get_inputs()[1]
    assert (declared.type, declared.shape) == ("sparse_tensor(float)", [2, 3])


def test_blocks_pass_through_a_model_and_a_pickle():
    values, indices = floats(1, 1, 2), np.array([[0, 1], [2, 0]], np.int32)
    tensor = redshank.SparseTensor.blocksparse_from_numpy([2, 3], values, indices)

    [result] = load(passing_on(DECLARED)).run(None, {"x": pickle.loads(pickle.dumps(tensor))})

    assert_same([result.values(), result.as_blocksparse_view().indices()], [values, indices])


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"a": DENSE}, "Input 'a' is a tensor of float32 but must be sparse_tensor"),
        ({"a": [1]}, "Input 'a' has a value of type list where it needs a SparseTensor"),
        ({"a": sparse(redshank, ROWS, np.ones(3))}, "Input 'a' is a sparse tensor of float64"),
        ({"a": sparse(redshank, ROWS, shape=(2, 9))}, "invalid dimensions for input: a"),
        ({"b": wrapped(redshank, ROWS)}, "Input 'b' is of type SparseTensor but must be float32"),
    ],
)
def test_a_wrong_input_is_named(changed, message):
    with pytest.raises(InvalidArgument, match=message):
        product_session(redshank).run(None, {"a": sparse(redshank, ROWS), "b": B} | changed)
