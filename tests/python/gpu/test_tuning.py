"""The tuner, the cache of programs, and the commands that take a provider."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

from tests.python.gpu.devices import SMALL_GPU, assert_close
from tests.python.models import feed_of, floats, load, make_model, node
from tests.python.steps import weights

INPUTS = {"x": floats(1, 20, 9, 9), "w": weights(40, 20, 3, 3), "d": weights(40, 1, 3, 3)}
MODEL = make_model(
    [node("Conv", "x w", "c", pads=[1] * 4), node("Conv", "c d", "y", group=40)], INPUTS
)


class Commands:
    """Each runs in a new process, as what is stored is read when a device is opened."""

    def __init__(self, device, folder):
        self.provider, self.folder, self.cache = device.provider[0], folder, folder / "cache"
        onnx.save(MODEL, folder / "model.onnx")
        np.save(folder / "x.npy", INPUTS["x"])

    def __call__(self, command, *arguments, limits=SMALL_GPU, provider=None):
        variables = {"REDSHANK_CACHE_DIR": str(self.cache), "REDSHANK_GPU_LIMITS": limits}
        line = [
            command,
            "model.onnx",
            "-i",
            "x.npy",
            "--provider",
            provider or self.provider,
            *arguments,
        ]
        return subprocess.run(
            [sys.executable, "-m", "redshank", *line],
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            check=False,
        )

    def check_run(self):
        assert self("run", "-o", "y.npz").stderr == ""
        assert_close(
            np.load(self.folder / "y.npz").values(), load(MODEL).run(None, feed_of(INPUTS))
        )

    def programs(self):
        return {file: file.stat().st_mtime_ns for file in self.cache.rglob("*.program")}


@pytest.fixture
def redshank(device, tmp_path):
    return Commands(device, tmp_path)


def test_a_run_builds_each_program_once_and_tunes_nothing(redshank):
    redshank.check_run()
    built = redshank.programs()
    redshank.check_run()

    assert len(built) == 3
    assert redshank.programs() == built
    assert not list(redshank.cache.rglob("*.json"))

    for file in built:
        file.write_bytes(file.read_bytes()[:-9] + bytes(9))
    redshank.check_run()


def test_every_candidate_is_right_and_the_stored_ones_are_used(redshank):
    report = json.loads(redshank("tune", "--json").stdout)
    [file] = redshank.cache.rglob("tuning.json")
    stored = json.loads(file.read_text())

    assert report["file"] == str(file)
    assert stored["version"] == 1
    assert stored["device"] in report["device"]
    assert set(stored["choices"]) == {problem["name"] for problem in report["problems"]}
    assert [(p["candidates"], p["rejected"]) for p in report["problems"]] == [(15, 0), (4, 0)]
    assert all(0 < p["seconds"] <= p["untuned_seconds"] for p in report["problems"])

    def programs_with(choice, version=1):
        choices = {name: choice for name in stored["choices"] if name.startswith("product")}
        file.write_text(json.dumps(stored | {"version": version, "choices": choices}))
        for program in redshank.programs():
            program.unlink()
        redshank.check_run()
        return set(redshank.programs())

    staged, untuned = [8, 2, 8, 8, 1], programs_with([0] * 5)
    assert programs_with(staged) != untuned
    assert programs_with(staged, version=2) == untuned
    assert programs_with([8, 2, 16, 16, 1]) == untuned  # It has too many threads.


def test_a_profile_shows_placement_and_the_devices_times(redshank):
    report = json.loads(redshank("profile", "--json", "--runs", "1").stdout)

    assert [step["algorithm"] for step in report["steps"] if step["op_type"] == "Conv"] == [
        "implicit product",
        "depthwise",
    ]
    assert all(step["device"] in redshank.provider.lower() for step in report["steps"])
    assert all(step["cost"]["seconds"] > 0 for step in report["steps"])


def test_mistakes_are_named(redshank):
    assert "No provider is called 'cuda'" in redshank("run", provider="cuda").stderr
    assert "Only a session on a GPU" in redshank("tune", provider="cpu").stderr
    assert "REDSHANK_GPU_LIMITS has 'thread=1'" in redshank("run", limits="thread=1").stderr

    absent = redshank("run", provider=f"{redshank.provider}:device_id=99")
    assert absent.returncode == 0
    assert absent.stderr.startswith(f"redshank: warning: {redshank.provider} is not available")
