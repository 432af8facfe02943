"""Every inference case of the onnx package, through `redshank.backend`."""

import pytest
from known_failures import KNOWN_FAILURES
from onnx_cases import assert_matches, inference_cases

from redshank import GraphOptimizationLevel, backend

LEVELS = GraphOptimizationLevel.ORT_ENABLE_ALL, GraphOptimizationLevel.ORT_DISABLE_ALL


def failure_of(case):
    """What goes wrong with a case, or None."""
    for level in LEVELS:
        try:
            model = backend.prepare(case.model, graph_optimization_level=level)
            for inputs, outputs in case.data_sets:
                assert_matches(list(model.run(inputs)), outputs, case)
        except Exception as error:
            return f"{level.name}: {' '.join(str(error).split())[:300]}"
    return None


@pytest.fixture(scope="module")
def outcomes():
    return {case.name: failure_of(case) for case in inference_cases()}


def test_every_case_passes_unless_it_is_listed(outcomes):
    failures = [
        f"{name}: {failure}"
        for name, failure in outcomes.items()
        if failure is not None and name not in KNOWN_FAILURES
    ]

    assert not failures, "\n".join(failures)


def test_every_listed_case_still_fails(outcomes):
    assert [name for name in KNOWN_FAILURES if outcomes.get(name) is None] == []


def test_at_least_99_percent_pass(outcomes):
    passed = sum(failure is None for failure in outcomes.values())
    print(f"{passed} of {len(outcomes)} cases pass.")

    assert len(outcomes) > 2000  # Or the collection itself has gone wrong.
    assert passed >= 0.99 * len(outcomes)
