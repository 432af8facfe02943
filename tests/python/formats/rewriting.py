"""Saving a model through `optimized_model_filepath`, and checking what is written."""

import onnx
import onnxruntime
from models import assert_same, load

import redshank

EXTERNAL = "session.optimized_model_external_initializers_"


def save(source, path, *, optimize=True, sizes=None, data=None, least_bytes=None):
    """`source` is a model or its path. `sizes` fixes dimensions, and `data` names external data."""
    options = redshank.SessionOptions()
    options.intra_op_num_threads = 1
    options.optimized_model_filepath = str(path)
    if not optimize:
        options.graph_optimization_level = redshank.GraphOptimizationLevel.ORT_DISABLE_ALL
    for name, size in (sizes or {}).items():
        options.add_free_dimension_override_by_name(name, size)
    if data is not None:
        options.add_session_config_entry(EXTERNAL + "file_name", data)
    if least_bytes is not None:
        options.add_session_config_entry(EXTERNAL + "min_size_in_bytes", str(least_bytes))
    is_model = isinstance(source, onnx.ModelProto)
    redshank.InferenceSession(source.SerializeToString() if is_model else source, options)


def peer(path):
    assert "redshank" not in onnxruntime.InferenceSession.__module__
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options)


def round_trip(model, folder, *feeds, **options):
    """The saved model, which passes onnx's checker and gives the same results on both engines."""
    path = folder / "saved.onnx"
    save(model, path, **options)
    onnx.checker.check_model(path, full_check=True)

    original = load(model)
    for session in redshank.InferenceSession(path), peer(path):
        for feed in feeds:
            assert_same(session.run(None, feed), original.run(None, feed), rtol=1e-5, atol=1e-6)
    return onnx.load(path)


def parse(graph, *, opset=21, functions="", **weights):
    """A model from ONNX's text for a graph, with arrays for its initializers."""
    imports = f'["": {opset}, "local": 1]'
    model = onnx.parser.parse_model(
        f"<ir_version: 10, opset_import: {imports}> test {graph} {functions}"
    )
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w, n) for n, w in weights.items())
    return model


def operators(graph):
    return " ".join(node.op_type for node in graph.node)


def weights_of(graph):
    return {weight.name: onnx.numpy_helper.to_array(weight) for weight in graph.initializer}


def body_of(node, name):
    return onnx.helper.get_node_attr_value(node, name)
