"""The back end and its loaded models, for `redshank.backend`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from redshank import InferenceSession, SessionOptions, _errors

_Model = onnx.ModelProto | bytes | str | os.PathLike[str]


class BackendRep(base.BackendRep):
    """A loaded model."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._input_names = [
            arg.name for arg in session.get_inputs() + session.get_overridable_initializers()
        ]
        self._outputs = base.namedtupledict("Outputs", [arg.name for arg in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a dict, a list in the model's order, or one array.

        Returns a tuple that can also be indexed by an output's name.
        """
        return self._outputs(*self._session.run(None, _name_inputs(inputs, self._input_names)))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: _Model, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether the model loads on that device. Finding out costs a load."""
        if not cls.supports_device(device):
            return False
        try:
            cls.prepare(model, device, **kwargs)
        except (_errors.NotImplemented, _errors.InvalidGraph):
            return False
        return True

    @classmethod
    def prepare(cls, model: _Model, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Keywords set the `SessionOptions` of those names. Any others are ignored."""
        if not cls.supports_device(device):
            raise ValueError(f"Redshank does not run on the device '{device}'.")

        options = SessionOptions()
        for name, value in kwargs.items():
            if hasattr(options, name):
                setattr(options, name, value)
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        return BackendRep(InferenceSession(source, options))

    @classmethod
    def run_model(
        cls, model: _Model, inputs: Any, device: str = "CPU", **kwargs: Any
    ) -> tuple[Any, ...]:
        return cls.prepare(model, device, **kwargs).run(inputs)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs one operator at its newest version, or at the keyword `opset_version`.

        There is a value for each input that the node names. `outputs_info` is not needed.
        """
        feed = _name_inputs(inputs, [name for name in node.input if name])
        graph = helper.make_graph(
            [node],
            node.op_type,
            [helper.make_value_info(name, _type_of(value)) for name, value in feed.items()],
            [helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )

        opsets = {"": onnx.defs.onnx_opset_version()}
        if "opset_version" in kwargs:
            opsets[node.domain] = kwargs.pop("opset_version")
        elif node.domain:
            opsets[node.domain] = onnx.defs.get_schema(node.op_type, node.domain).since_version
        imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
        model = helper.make_model(graph, opset_imports=imports)
        return cls.run_model(model, feed, device, **kwargs)


def _name_inputs(inputs: Any, names: Sequence[str]) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) > len(names):
        raise ValueError(f"{len(values)} inputs are given, but there are only {len(names)}.")
    return dict(zip(names, values, strict=False))


def _type_of(value: Any) -> onnx.TypeProto:
    """A list of arrays is a sequence, and a dict is a map. Anything else is a tensor."""
    if isinstance(value, dict):
        values = helper.make_tensor_type_proto(_element_type(list(value.values())), [])
        return helper.make_map_type_proto(_element_type(list(value)), values)
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray):
        items = helper.make_tensor_type_proto(_element_type(value[0]), None)
        return helper.make_sequence_type_proto(items)
    return helper.make_tensor_type_proto(_element_type(value), np.shape(value))


def _element_type(value: Any) -> int:
    dtype = np.asarray(value).dtype
    return helper.np_dtype_to_tensor_dtype(np.dtype(object) if dtype.kind in "SUT" else dtype)
