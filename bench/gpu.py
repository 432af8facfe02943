"""Times the first device of each GPU provider, beside whichever peers can run there.

Each figure is the least of at least five runs. A product's operands are on the device already. A
model's time includes its transfers.
"""

import ctypes
import ctypes.util
import subprocess
import sys
from collections.abc import Callable
from ctypes import c_float, c_size_t, c_void_p

import numpy as np

from bench import cache
from bench.gpu_peers import least_seconds
from redshank import InferenceSession, OrtValue, SessionOptions, compute
from redshank._cli.model import Model
from redshank._cli.terminal import format_milliseconds, print_table
from redshank.capi.onnxruntime_pybind11_state import Fail
from redshank.gpu import Device

SIZES = (256, 512, 1024)
LARGE_SIZES = (2048, 4096)  # A software device would take minutes.
WORKLOADS = ("mobilenetv2", "resnet50", "vit-s16", "minilm-1x16")

OWN = "Redshank"

# Seconds, by who took them. None is for a peer that cannot run the case.
Times = dict[str, float | None]


def run_suite(threads: int, runs: int) -> dict[str, object]:
    """Prints the tables, and gives the same as a document."""
    cache.export_missing(list(WORKLOADS))
    document: dict[str, object] = {}
    for kind in ("opencl", "gles"):
        try:
            device = Device(kind)
        except Fail as error:
            print(f"\ngpu: no device for {kind}. {error}")
            continue

        sizes = SIZES if device.is_software else SIZES + LARGE_SIZES
        products = {f"{n}x{n}x{n}": _best(runs, _time_product, device, kind, n) for n in sizes}
        models = {name: _best(runs, _time_model, device, kind, name, threads) for name in WORKLOADS}

        title = f"gpu: {device.name}, through {kind}"
        title += "; a SOFTWARE device, whose times say nothing of a GPU's" * device.is_software
        _print(title, "Product", products)
        _print("", "Model", models)
        document[kind] = {
            "device": device.name,
            "is_software": device.is_software,
            "products": products,
            "models": models,
        }
    return document


def _best(runs: int, measure: Callable[..., Times], *arguments: object) -> Times:
    trials = [measure(*arguments) for _ in range(runs)]
    return {who: min(filter(None, (t[who] for t in trials)), default=None) for who in trials[0]}


def _product_session(device: Device, size: int) -> InferenceSession:
    graph = compute.GraphBuilder()
    operands = [graph.input(name, np.float32, [size, size]) for name in "ab"]
    graph.output("c", graph.node("MatMul", *operands))
    options = SessionOptions()
    options.add_provider(*device.provider)
    return graph.build(options)


def _time_product(device: Device, kind: str, size: int) -> Times:
    operands = np.random.default_rng(0).standard_normal((3, size, size), np.float32)
    a, b, c = map(device.upload, operands)
    session = _product_session(device, size)
    binding = session.io_binding()
    binding.bind_ortvalue_input("a", a)
    binding.bind_ortvalue_input("b", b)
    binding.bind_ortvalue_output("c", c)

    def checked_seconds(enqueue: Callable[[], object]) -> float:
        def run() -> None:
            enqueue()
            device.wait()

        c.update_inplace(operands[2])
        seconds = least_seconds(run)
        np.testing.assert_allclose(c.numpy(), operands[0] @ operands[1], atol=1e-5 * size)
        return seconds

    times: Times = {OWN: checked_seconds(lambda: session.run_with_iobinding(binding))}
    if kind == "opencl" and (library := ctypes.util.find_library("clblast")):
        times["CLBlast"] = checked_seconds(_clblast(ctypes.CDLL(library), device, size, a, b, c))
    if not device.is_software:
        times["PyTorch"] = _time_peer("pytorch", str(size), "cuda")
    return times


def _clblast(library: ctypes.CDLL, device: Device, size: int, *abc: OrtValue) -> Callable[[], None]:
    row_major, as_it_is = 101, 111
    a, b, c = ((c_void_p(device.place_of(x)[0]), c_size_t(0), c_size_t(size)) for x in abc)
    form = row_major, as_it_is, as_it_is, *[c_size_t(size)] * 3
    queue = c_void_p(device.queue)

    def multiply() -> None:
        status = library.CLBlastSgemm(
            *form, c_float(1), *a, *b, c_float(0), *c, ctypes.byref(queue), None
        )
        if status != 0:
            raise ValueError(f"CLBlast failed with status {status}.")

    return multiply


def _time_model(device: Device, kind: str, workload: str, threads: int) -> Times:
    model = cache.model_path(workload)
    feed = cache.read_inputs(model)

    def seconds_on(provider: str) -> float:
        session = Model(model).load(threads, provider)
        return least_seconds(lambda: session.run(None, feed))

    times: Times = {OWN: seconds_on(kind), "our CPU": seconds_on("cpu")}
    if kind == "opencl":
        times["OpenCV"] = _time_peer("opencv", workload, device.name)
    if not device.is_software:
        times["PyTorch"] = _time_peer("pytorch", workload, "cuda")
    return times


def _time_peer(*arguments: str) -> float | None:
    command = [sys.executable, "-m", "bench.gpu_peers", *arguments]
    done = subprocess.run(command, cwd=cache.ROOT, capture_output=True, text=True, check=False)
    answer = done.stdout.split()[-1] if done.returncode == 0 else "None"
    return None if answer == "None" else float(answer)


def _print(title: str, heading: str, cases: dict[str, Times]) -> None:
    def row(name: str, times: Times) -> list[str]:
        own, *others = times.values()
        ratios = (f"{other / own:.2f}x" if other and own else "cannot run" for other in others)
        return [name, format_milliseconds(own or 0), *ratios]

    _, *peers = next(iter(cases.values()))
    print(f"\n{title}".rstrip())
    print_table(
        [heading], ["ms", *(f"vs {peer}" for peer in peers)], map(row, cases, cases.values())
    )
