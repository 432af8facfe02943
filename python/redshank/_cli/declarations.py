"""What a model declares of its inputs."""

from collections.abc import Sequence
from typing import Protocol

from redshank._type_names import split_type


class Declaration(Protocol):
    """What `InferenceSession.get_inputs` says about one input."""

    @property
    def name(self) -> str: ...
    @property
    def type(self) -> str: ...
    @property
    def shape(self) -> Sequence[int | str | None]: ...


def is_optional(declaration: Declaration) -> bool:
    return split_type(declaration.type)[0] == "optional"
