"""Times one of a GPU's peers, in a process of its own, and prints the seconds or else "None".

python -m bench.gpu_peers opencv WORKLOAD DEVICE_NAME
python -m bench.gpu_peers pytorch WORKLOAD|SIZE TORCH_DEVICE
"""

import os
import sys
import time
from collections.abc import Callable

from bench import cache

SECONDS = 2
LEAST_RUNS = 5


def least_seconds(run: Callable[[], object]) -> float:
    """`run` waits for its result. The first calls may build programs, and are not counted."""
    run()
    run()
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < SECONDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)


def time_opencv(workload: str, device_name: str) -> float | None:
    # Left alone, it takes only Intel's GPUs, and otherwise runs on the CPU.
    os.environ["OPENCV_OPENCL_DEVICE"] = f":ALL:{device_name}"
    os.environ["OPENCV_DNN_OPENCL_ALLOW_ALL_DEVICES"] = "1"
    sys.path.insert(0, os.path.join(sys.prefix, "opencv4"))  # noqa: PTH118
    import cv2  # noqa: PLC0415

    if not cv2.ocl.useOpenCL() or cv2.ocl.Device.getDefault().name() != device_name:
        return None
    model = cache.model_path(workload)
    feed = cache.read_inputs(model)

    def run() -> None:
        for name, array in feed.items():
            network.setInput(array, name)
        network.forward()

    try:
        network = cv2.dnn.readNetFromONNX(str(model))
        network.setPreferableTarget(cv2.dnn.DNN_TARGET_OPENCL)
        return least_seconds(run)
    except cv2.error:
        return None


def time_pytorch(workload: str, device: str) -> float | None:
    """A workload that is a number is a square product, which the vendor's library does."""
    import torch  # noqa: PLC0415

    from bench.recipes import RECIPES  # noqa: PLC0415

    if not getattr(torch, device).is_available():
        return None
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.set_grad_enabled(False)
    wait = getattr(torch, device).synchronize

    if workload.isdigit():
        a, b = torch.randn(2, int(workload), int(workload), device=device)
        return least_seconds(lambda: (a @ b, wait()))

    recipe = RECIPES[workload]()
    module = recipe.module.eval().to(device)
    inputs = recipe.inputs.values()
    return least_seconds(lambda: (module(*(tensor.to(device) for tensor in inputs)), wait()))


if __name__ == "__main__":
    peer, *arguments = sys.argv[1:]
    print({"opencv": time_opencv, "pytorch": time_pytorch}[peer](*arguments))
