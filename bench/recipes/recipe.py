"""A PyTorch module with all that is needed to export it."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from bench.cache import inputs_path
from redshank._files import replacing, write_npz


@dataclass(frozen=True)
class Recipe:
    module: nn.Module
    inputs: dict[str, Tensor]  # Samples, in the order of the module's arguments.
    outputs: list[str]
    dynamic_axes: dict[str, dict[int, str]] = field(default_factory=dict)


class ByKeyword(nn.Module):
    """Gives a Transformers model positional inputs, and keeps one field of its result."""

    def __init__(self, model: nn.Module, inputs: list[str], output: str) -> None:
        super().__init__()
        self.model = model
        self.inputs = inputs
        self.output = output

    def forward(self, *tensors: Tensor) -> Tensor:
        result: Tensor = self.model(**dict(zip(self.inputs, tensors, strict=True)))[self.output]
        return result


def transformers_recipe(model: nn.Module, inputs: dict[str, Tensor], output: str) -> Recipe:
    return Recipe(ByKeyword(model, list(inputs), output), inputs, [output])


def export(recipe: Recipe, path: Path, *, dynamo: bool = False) -> None:
    """Writes the sample inputs and then the model, so a model that exists has its inputs."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_npz(inputs_path(path), {name: value.numpy() for name, value in recipe.inputs.items()})

    with replacing(path) as draft, torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            recipe.module.eval(),
            tuple(recipe.inputs.values()),
            draft,
            input_names=list(recipe.inputs),
            output_names=recipe.outputs,
            external_data=False,
            verbose=False,
            **(_dynamo_options(recipe) if dynamo else _torchscript_options(recipe)),
        )


def _torchscript_options(recipe: Recipe) -> dict[str, object]:
    return {"dynamo": False, "opset_version": 17, "dynamic_axes": recipe.dynamic_axes}


def _dynamo_options(recipe: Recipe) -> dict[str, object]:
    """Leaves the opset at the exporter's default, as users do. The module must take `*tensors`."""
    shapes = tuple(recipe.dynamic_axes.get(name) for name in recipe.inputs)
    return {"dynamo": True, "dynamic_shapes": (shapes,)}
