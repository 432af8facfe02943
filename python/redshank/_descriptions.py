"""What a model says about itself."""

from typing import Any


class NodeArg:
    """An input or an output.

    `type` is spelt as in ONNX, such as "tensor(float)" or "seq(map(int64,tensor(float)))". Each
    entry of `shape` is a size, the name of a size that may vary, or None. The shape is empty for a
    sequence or a map, and where the model declares none.
    """

    __slots__ = ("name", "shape", "type")

    def __init__(self, name: str, type: str, shape: list[Any]) -> None:
        self.name = name
        self.type = type
        self.shape = shape

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape!r})"


class ModelMetadata:
    """As in ONNX Runtime, `version` is the largest int64 where the model gives none."""

    def __init__(
        self,
        *,
        producer_name: str,
        domain: str,
        description: str,
        graph_name: str,
        graph_description: str,
        custom_metadata_map: dict[str, str],
        version: int = 2**63 - 1,
    ) -> None:
        self.producer_name = producer_name
        self.domain = domain
        self.description = description
        self.graph_name = graph_name
        self.graph_description = graph_description
        self.custom_metadata_map = custom_metadata_map
        self.version = version
