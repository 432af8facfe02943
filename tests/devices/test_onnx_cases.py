"""The inference cases of the onnx package, on each GPU."""

import functools

import numpy as np
import pytest
from onnx import TensorProto

from tests.python.conformance.known_failures import KNOWN_FAILURES
from tests.python.conformance.onnx_cases import assert_matches, fed_inputs, inference_cases
from tests.python.gpu.devices import KINDS, SMALL_GPU, load_on, open_or_skip

# Those that docs/gpu.md lists for float32.
OPERATORS = """
    Gemm MatMul Conv ConvTranspose Attention
    AveragePool MaxPool LpPool GlobalAveragePool GlobalMaxPool GlobalLpPool
    Softmax LogSoftmax BatchNormalization GroupNormalization InstanceNormalization LRN
    LayerNormalization LpNormalization MeanVarianceNormalization RMSNormalization
    ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare ArgMax ArgMin
    Resize Upsample Gather GatherElements GatherND
    Concat DepthToSpace Expand Flatten Identity Pad Reshape Slice SpaceToDepth Split Squeeze Tile
    Transpose Unsqueeze
    Abs Add Ceil Celu Clip Div Elu Erf Exp Floor Gelu HardSigmoid HardSwish LeakyRelu Log Max Mean
    Min Mish Mul Neg Pow PRelu Reciprocal Relu Round Selu Sigmoid Sign Softplus Softsign Sqrt Sub
    Sum Swish Tanh
    Equal Greater GreaterOrEqual Less LessOrEqual IsNaN Where
""".split()  # noqa: SIM905


@functools.cache
def cases():
    return [case for case in inference_cases() if case.name not in KNOWN_FAILURES]


def is_of_float32(case):
    """Its one operator is listed. Its data is float32, beside any indices, sizes and masks."""
    graph = case.model.graph
    if len(graph.node) != 1 or graph.node[0].op_type not in OPERATORS:
        return False
    if ("softmax_precision", TensorProto.DOUBLE) in (
        (a.name, a.i) for a in graph.node[0].attribute
    ):
        return False
    types = [info.type.tensor_type.elem_type for info in (*graph.input, *graph.output)]
    data = {"Where": types[1:], "Pow": types}.get(graph.node[0].op_type, types[:1])
    others = {TensorProto.FLOAT, TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL}
    return set(data) == {TensorProto.FLOAT} and set(types) <= others


def failures_among(chosen, device, *, fallback):
    failures = []
    for case in chosen:
        try:
            session = load_on(device, case.model, fallback=fallback)
            for inputs, outputs in case.data_sets:
                feed = dict(
                    zip((info.name for info in fed_inputs(case.model)), inputs, strict=False)
                )
                with np.errstate(all="ignore"):
                    assert_matches(session.run(None, feed), outputs, case)
        except Exception as error:
            failures.append(f"{case.name}: {' '.join(str(error).split())[:600]}")
    print(f"{device.name}: {len(chosen) - len(failures)} of {len(chosen)} cases pass.")
    return "\n".join(failures)


@pytest.mark.parametrize("limits", ["", SMALL_GPU], ids=["own limits", "small"])
@pytest.mark.parametrize("kind", KINDS)
def test_float32_cases_pass_without_the_cpu(kind, limits, monkeypatch):
    monkeypatch.setenv("REDSHANK_GPU_LIMITS", limits)
    chosen = list(filter(is_of_float32, cases()))

    assert len(chosen) > 600
    assert not (failures := failures_among(chosen, open_or_skip(kind), fallback=False)), failures


@pytest.mark.quick
@pytest.mark.parametrize(("kind", "step"), [("opencl", 25), ("gles", 1)])
def test_a_sample_of_them_passes_on_a_small_gpu(kind, step, monkeypatch):
    monkeypatch.setenv("REDSHANK_GPU_LIMITS", SMALL_GPU)
    chosen = list(filter(is_of_float32, cases()))[::step]

    assert not (failures := failures_among(chosen, open_or_skip(kind), fallback=False)), failures


@pytest.mark.quick
@pytest.mark.parametrize("kind", KINDS)
def test_a_whole_network_passes_without_the_cpu(kind):
    [case] = (case for case in cases() if case.name == "test_squeezenet")

    assert not (failures := failures_among([case], open_or_skip(kind), fallback=False)), failures


def test_every_case_passes_with_the_cpu_to_fall_back_on(device):
    assert not (failures := failures_among(cases(), device, fallback=True)), failures
