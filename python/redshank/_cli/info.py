"""`redshank info`."""

import os
from dataclasses import asdict, dataclass

import redshank
from redshank import _core
from redshank._bench.machine import cpu_name
from redshank._cli import options
from redshank._cli.terminal import describe_error, print_json, printable
from redshank._environment import PROVIDERS
from redshank._errors import ENGINE_ERRORS


@dataclass(frozen=True)
class Device:
    id: int
    name: str
    is_software: bool


@dataclass(frozen=True)
class Api:
    devices: list[Device]
    why_none: str | None


def info(*, as_json: options.Json = False) -> None:
    """Show the instruction set, the threads and the devices that Redshank would use."""
    facts = {
        "version": redshank.__version__,
        "cpu": cpu_name(),
        "instruction_set": _core.instruction_set(),
        "threads": _core.default_thread_count(),
        "c_library": redshank.library_path(),
    }
    apis = {kind: _find_devices(name) for kind, name in PROVIDERS.items() if kind != "cpu"}
    variables = {key: value for key, value in os.environ.items() if key.startswith("REDSHANK_")}
    if as_json:
        gpus = {kind: asdict(api) for kind, api in apis.items()}
        print_json(facts | {"gpus": gpus, "environment": variables})
        return

    labels = ["Redshank", "CPU", "Instruction set", "Threads", "C library"]
    lines = [f"{label}: {fact}" for label, fact in zip(labels, facts.values(), strict=True)]
    for kind, api in apis.items():
        lines += [_describe(kind, x) for x in api.devices] or [f"{kind}: none. {api.why_none}"]
    lines += [f"{key}={value}" for key, value in variables.items()]
    print(*map(printable, lines), sep="\n")


def _find_devices(provider: str) -> Api:
    devices: list[Device] = []
    try:
        while True:
            device = _core.Device(provider, {"device_id": str(len(devices))})
            devices.append(Device(len(devices), device.name, device.is_software))
    except ENGINE_ERRORS as error:
        return Api(devices, None if devices else describe_error(error))


def _describe(kind: str, device: Device) -> str:
    remark = ", a software device" if device.is_software else ""
    return f"{kind}:device_id={device.id}: {device.name}{remark}"
