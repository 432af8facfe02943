"""Recurrent networks and a perceptron, built from `torch.nn` alone."""

import torch
from torch import Tensor, nn

from bench.recipes.recipe import Recipe


class _EveryStep(nn.Module):
    """Keeps a recurrent layer's output at every step, and drops its final state."""

    def __init__(self, layers: nn.RNNBase) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, sequence: Tensor) -> Tensor:
        steps: Tensor = self.layers(sequence)[0]
        return steps


def _recurrent(layers: nn.RNNBase) -> Recipe:
    return Recipe(_EveryStep(layers), {"input": torch.randn(1, 100, layers.input_size)}, ["output"])


def lstm() -> Recipe:
    return _recurrent(nn.LSTM(256, 256, num_layers=2, batch_first=True))


def gru() -> Recipe:
    return _recurrent(nn.GRU(80, 192, num_layers=2, batch_first=True, bidirectional=True))


def mlp() -> Recipe:
    layers = nn.Sequential(
        nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 4)
    )
    return Recipe(layers, {"input": torch.randn(1, 32)}, ["output"])
