"""Inputs that are written in JSON, which takes its types from the model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from redshank import NodeArg
from redshank._arrays import to_tensor
from redshank._element_types import element_type_of, split_type


@dataclass(frozen=True)
class JsonValue:
    content: Any

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(json.loads(path.read_bytes()))
        except ValueError as error:
            raise ValueError(f"{path} is not a readable .json file: {error}") from error

    def to_input(self, declaration: NodeArg) -> Any:
        return _convert(declaration.name, self.content, declaration.type)


def _convert(name: str, content: Any, spelling: str) -> Any:
    """Content of the wrong kind is left as it is, for the session to refuse."""
    kind, held = split_type(spelling)
    if kind == "tensor":
        return to_tensor(name, content, element_type_of(spelling).name)
    if kind == "optional" and content is not None:
        return _convert(name, content, held)
    if kind == "seq" and isinstance(content, list):
        return [_convert(name, item, held) for item in content]
    if kind == "map" and isinstance(content, dict) and not held.startswith("string"):
        try:
            return {int(key): value for key, value in content.items()}
        except ValueError as error:
            raise ValueError(f"The keys of input '{name}' must be integers: {error}") from error
    return content
