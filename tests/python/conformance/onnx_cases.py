"""The inference cases that come with the onnx package. None is downloaded.

As a script, this writes those that pass as folders for the C++ runner, under one for each kind:

    python -m tests.python.conformance.onnx_cases FOLDER
"""

import json
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import DATA_DIR, load_model_tests
from onnx.backend.test.runner import Runner

from tests.python.conformance.known_failures import KNOWN_FAILURES

TRAINING_DOMAIN = "ai.onnx.preview.training"
RANDOM_OPERATORS = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


def inference_cases():
    """Each has a model, and data sets of the values that a session takes and gives."""
    cases = [*node_cases(), *simple_cases(), *_light_cases()]
    return sorted(filter(is_inference, cases), key=lambda case: case.name)


def is_inference(case):
    """Not if it trains, or if its expected values are draws from NumPy's random generator."""
    return not any(
        node.domain == TRAINING_DOMAIN
        or node.op_type in RANDOM_OPERATORS
        or (node.op_type == "Dropout" and _drops_at_random(node, case))
        for node in case.model.graph.node
    )


def _drops_at_random(dropout, case):
    feed = dict(
        zip((info.name for info in fed_inputs(case.model)), case.data_sets[0][0], strict=False)
    )
    _, ratio, training = [*dropout.input, "", ""][:3]
    return bool(feed.get(training, False) and feed.get(ratio, 0.5) > 0)


def fed_inputs(model):
    weights = {tensor.name for tensor in model.graph.initializer}
    return [info for info in model.graph.input if info.name not in weights]


def _plain(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, dict) else np.asarray(value)


def node_cases():
    with warnings.catch_warnings(action="ignore"):  # The cases overflow on purpose.
        cases = load_model_tests(kind="node")
    return [replace(case, data_sets=_plain(case.data_sets)) for case in cases]


def _read_value(path, declared):
    if declared.type.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


def simple_cases():
    for case in load_model_tests(kind="simple"):
        model = onnx.load(Path(case.model_dir, "model.onnx"))
        data_sets = [
            [
                [_read_value(folder / f"{role}_{k}.pb", info) for k, info in enumerate(declared)]
                for role, declared in (("input", fed_inputs(model)), ("output", model.graph.output))
            ]
            for folder in Path(case.model_dir).glob("test_data_set_*")
        ]
        yield replace(case, model=model, data_sets=data_sets)


def _light_cases():
    """Whole networks, whose weights are constants that they fill in themselves."""
    for case in load_model_tests(kind="real"):
        stem = f"{DATA_DIR}/light/light_{case.model_name}"
        model = onnx.load(f"{stem}.onnx")
        inputs = [Runner.generate_dummy_data(info) for info in fed_inputs(model)]
        output = numpy_helper.to_array(onnx.load_tensor(f"{stem}_output_0.pb"))
        yield replace(case, model=model, data_sets=[[inputs, [output]]])


def assert_matches(actual, expected, case):
    """onnx's comparison of tensors. Its own walk over a sequence does not notice missing items."""
    if expected is None:
        assert actual is None
    elif isinstance(expected, list):
        assert isinstance(actual, list)
        for item, expected_item in zip(actual, expected, strict=True):
            assert_matches(item, expected_item, case)
    else:
        Runner.assert_similar_outputs([expected], [actual], case.rtol, case.atol)


def write_folder(folder, model, data_sets, **tolerances):
    """Writes one case as ONNX's test folders are laid out."""
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    if tolerances:
        (folder / "data.json").write_text(json.dumps(tolerances))

    for number, (inputs, outputs) in enumerate(data_sets):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        roles = ("input", inputs, fed_inputs(model)), ("output", outputs, model.graph.output)
        for role, values, declared in roles:
            for k, (value, info) in enumerate(zip(values, declared, strict=False)):
                proto = _to_proto(value, info.type)
                (data_set / f"{role}_{k}.pb").write_bytes(proto.SerializeToString())


def _to_proto(value, declared):
    if declared.HasField("optional_type"):
        return numpy_helper.from_optional(value)
    if isinstance(value, list):
        return numpy_helper.from_list(value)
    if isinstance(value, dict):
        return numpy_helper.from_dict(value)
    return numpy_helper.from_array(value)


def write_folders(root):
    for case in inference_cases():
        if case.name not in KNOWN_FAILURES:
            folder = root / case.kind / case.name
            write_folder(folder, case.model, case.data_sets, rtol=case.rtol, atol=case.atol)


if __name__ == "__main__":
    write_folders(Path(sys.argv[1]))
