"""Exports workloads into the cache: `python -m bench.export WORKLOAD...`."""

import sys

import torch

from bench.cache import model_path
from bench.recipes import RECIPES
from bench.recipes.decoder import DECODERS, export_decoder
from bench.recipes.float16 import export_float16
from bench.recipes.quantized import QUANTIZERS, export_quantized
from bench.recipes.recipe import export
from bench.recipes.trees import ENSEMBLES, export_ensemble
from bench.recipes.weights import calibrate_batch_norm, perturb_constant_parameters
from bench.suites import FLOAT16_ORIGINALS, ORIGINALS


def export_workload(workload: str) -> None:
    if workload in ENSEMBLES:
        export_ensemble(workload, model_path(workload))
        return

    if workload in DECODERS:
        export_decoder(workload, model_path(workload))
        return

    if workload in QUANTIZERS:
        export_quantized(workload, model_path(ORIGINALS[workload]), model_path(workload))
        return

    if workload in FLOAT16_ORIGINALS:
        export_float16(model_path(FLOAT16_ORIGINALS[workload]), model_path(workload))
        return

    torch.manual_seed(0)
    recipe = RECIPES[workload]()
    perturb_constant_parameters(recipe.module)
    calibrate_batch_norm(recipe)
    export(recipe, model_path(workload))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(f"Exporting {name}", file=sys.stderr)
        export_workload(name)
