"""The workloads, by suite. `bench.recipes` says how each one is built."""

SUITES = {
    "float32": (
        "resnet18",
        "resnet50",
        "mobilenetv2",
        "efficientnet-b0",
        "vit-s16",
        "minilm-1x16",
        "minilm-8x128",
        "bert-base",
        "whisper-tiny-encoder",
        "gpt2-decode",
        "lstm",
        "mlp",
    ),
    # Each name ends with the rows in a batch.
    "trees": (
        "random-forest-1",
        "random-forest-1000",
        "lightgbm-1",
        "lightgbm-1000",
        "xgboost-1",
        "xgboost-1000",
    ),
    "quantized": (
        "minilm-int8",
        "resnet50-int8",
        "mobilenetv2-int8",
        "smollm2-decode",
        "smollm2-decode-level4",
        "smollm2-prefill",
        "smollm2-prefill-level4",
    ),
    # Shows whether gains on the float32 suite carry over to other architectures.
    "extended": (
        "convnext-tiny",
        "densenet121",
        "regnety-800mf",
        "mobilenetv3-large",
        "shufflenetv2",
        "swin-tiny",
        "ssdlite",
        "deeplabv3-mobilenet",
        "unet",
        "wav2vec2-base",
        "t5-small-encoder",
        "llama-prefill",
        "gru",
    ),
}

# The image functions. It has no models, so `bench.vision` has its cases and its method.
VISION = "vision"

# Models converted to float16, whose peer is their own original. `bench.float16` has the method.
FLOAT16 = "float16"
FLOAT16_ORIGINALS = {
    f"{original}-float16": original
    for original in ("resnet50", "mobilenetv2", "minilm-1x16", "minilm-8x128", "gpt2-decode")
}

# The GPU providers, with the method of `bench.gpu`. It takes minutes on a software device.
GPU = "gpu"

NAMES = (*SUITES, FLOAT16, VISION, GPU)
DEFAULT_SUITES = ("float32", "trees", "quantized", FLOAT16, VISION)

# Where activations are quantised, one different rounding grows until two correct engines differ as
# much as each does from the model with float32 activations. So they are compared with that.
ORIGINALS = {
    "minilm-int8": "minilm-8x128",
    "resnet50-int8": "resnet50",
    "mobilenetv2-int8": "mobilenetv2",
    "smollm2-decode-level4": "smollm2-decode",
    "smollm2-prefill-level4": "smollm2-prefill",
}

# Measures the cost of a call from Python rather than of arithmetic, so it stays out of every mean.
CALL_OVERHEAD_WORKLOAD = "mlp"


def select(names: list[str]) -> dict[str, list[str]]:
    """Expands a mixture of suite and workload names into workloads, grouped by suite."""
    known = [*NAMES, *(workload for suite in SUITES.values() for workload in suite)]
    for name in names:
        if name not in known:
            raise ValueError(f"No suite or workload is called '{name}'. Try {', '.join(known)}.")

    wanted = set(names or DEFAULT_SUITES)
    selection = {
        suite: [workload for workload in workloads if wanted & {suite, workload}]
        for suite, workloads in SUITES.items()
    }
    return {suite: workloads for suite, workloads in selection.items() if workloads}
