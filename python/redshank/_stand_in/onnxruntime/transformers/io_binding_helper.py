"""`TypeHelper`, which Optimum imports to run a model. The rest is an installed ONNX Runtime's."""

import importlib
from typing import Any

import numpy as np

from redshank import InferenceSession, NodeArg
from redshank._element_types import element_type_of
from redshank._stand_in import offline_tools


class TypeHelper:
    """Converts between the names of element types. PyTorch is imported only to give one of its."""

    @staticmethod
    def get_input_type(ort_session: InferenceSession, name: str) -> str:
        return _type_of(name, ort_session.get_inputs())

    @staticmethod
    def get_output_type(ort_session: InferenceSession, name: str) -> str:
        return _type_of(name, ort_session.get_outputs())

    @staticmethod
    def ort_type_to_onnx_type(ort_type: str) -> int:
        return element_type_of(ort_type).number

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> type:
        scalar: type = element_type_of(ort_type).dtype.type
        return bool if scalar is np.bool_ else scalar

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        return _torch_type(ort_type)

    @staticmethod
    def numpy_type_to_torch_type(numpy_type: Any) -> Any:
        return _torch_type(numpy_type)

    @staticmethod
    def torch_type_to_numpy_type(torch_type: Any) -> type:
        return TypeHelper.ort_type_to_numpy_type(str(torch_type).removeprefix("torch."))

    @staticmethod
    def get_io_onnx_type_map(ort_session: InferenceSession) -> dict[str, int]:
        return {arg.name: TypeHelper.ort_type_to_onnx_type(arg.type) for arg in _ends(ort_session)}

    @staticmethod
    def get_io_numpy_type_map(ort_session: InferenceSession) -> dict[str, type]:
        return {arg.name: TypeHelper.ort_type_to_numpy_type(arg.type) for arg in _ends(ort_session)}

    @staticmethod
    def get_io_torch_type_map(ort_session: InferenceSession) -> dict[str, Any]:
        return {arg.name: _torch_type(arg.type) for arg in _ends(ort_session)}


def _ends(session: InferenceSession) -> list[NodeArg]:
    return session.get_inputs() + session.get_outputs()


def _type_of(name: str, declared: list[NodeArg]) -> str:
    types = {arg.name: arg.type for arg in declared}
    if name not in types:
        raise ValueError(f"{name!r} is not among {list(types)}.")
    return types[name]


def _torch_type(described: Any) -> Any:
    torch, name = importlib.import_module("torch"), element_type_of(described).name
    if not hasattr(torch, name):
        raise ValueError(f"PyTorch has no type for {name}.")
    return getattr(torch, name)


def __getattr__(name: str) -> Any:
    # ONNX Runtime's other names here are classes. Tools that inspect modules ask for all sorts.
    if not name[:1].isupper():
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    offline_tools.expose_transformers(f"{__name__}.{name}")
    return getattr(importlib.import_module("io_binding_helper"), name)
