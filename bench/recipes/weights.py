"""Makes freshly initialised weights cost as much to run as trained ones."""

import torch
from torch import nn

from bench.recipes.recipe import Recipe

CALIBRATION_BATCH = 8


def perturb_constant_parameters(module: nn.Module) -> None:
    """Biases start at zero and scales at one, which exporters would merge and engines drop."""
    with torch.no_grad():
        for parameter in module.parameters():
            if parameter.min() == parameter.max():
                parameter.add_(torch.randn_like(parameter), alpha=0.02)


def calibrate_batch_norm(recipe: Recipe) -> None:
    """Takes the running statistics from one batch. Otherwise activations decay to denormals."""
    norms = [layer for layer in recipe.module.modules() if isinstance(layer, nn.BatchNorm2d)]
    if not norms:
        return

    recipe.module.eval()
    for norm in norms:
        norm.momentum = 1.0
        norm.train()

    (image,) = recipe.inputs.values()
    with torch.no_grad():
        recipe.module(torch.randn(CALIBRATION_BATCH, *image.shape[1:]))
    recipe.module.eval()
