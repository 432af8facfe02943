"""ONNX Runtime as an oracle, for the features that onnx's reference leaves out."""

import onnxruntime

from tests.python.models import feed_of, make_model


def peer_result(nodes, inputs, **model_options):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    model = make_model(nodes, inputs, **model_options).SerializeToString()
    return onnxruntime.InferenceSession(model, options).run(None, feed_of(inputs))
