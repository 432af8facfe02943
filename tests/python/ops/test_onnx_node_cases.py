"""The standard's own test of each operator, from the onnx package."""

import re
import warnings

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.runner import Runner

from tests.python.models import load

REFUSAL = "Redshank cannot run this model, as it does not support"

# Raise this with each new operator, so that losing one cannot pass for a refusal.
FEWEST_PASSED = 1149

# The cases in which Redshank gives another answer. Each pattern must match one that still does.
DEPARTURES = [
    # It expects every step to be rounded to float16, where Redshank keeps float32 in between.
    r"test_attention_4d_causal_fp16_expanded",
    # It counts the cells that ceil_mode adds beyond the padding, which ONNX Runtime does not.
    r"test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    # log(1 + x) is taken of the rounded sum, so a result below the type's epsilon is zero.
    r"test_logsoftmax_small_log_probability_float(32|64)_.*",
]


def as_array(value):
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return np.asarray(value)


def check_case(case):
    session = load(case.model)
    names = [value.name for value in case.model.graph.input]
    for inputs, outputs in case.data_sets:
        actual = session.run(None, dict(zip(names, map(as_array, inputs), strict=True)))
        Runner.assert_similar_outputs(list(map(as_array, outputs)), actual, case.rtol, case.atol)


def test_every_case_is_right_or_refused_at_load():
    with warnings.catch_warnings(action="ignore"):  # The cases overflow on purpose.
        cases = collect_testcases()

    passed = 0
    departures = set()
    failures = []
    for case in cases:
        try:
            check_case(case)
            passed += 1
        except Exception as error:
            patterns = {pattern for pattern in DEPARTURES if re.fullmatch(pattern, case.name)}
            if patterns and isinstance(error, AssertionError):
                departures |= patterns
            elif REFUSAL not in str(error):
                failures.append(f"{case.name}: {' '.join(str(error).split())[:300]}")

    assert not failures, "\n".join(failures)
    assert departures == set(DEPARTURES)
    assert passed >= FEWEST_PASSED
