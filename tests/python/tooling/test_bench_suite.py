import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from bench import cache, suites
from bench.__main__ import app
from bench.results import BETTER_PEER, Result, geometric_means
from redshank._bench.method import Figures


def figures(latency, startup=100.0):
    return Figures("1.0", latency, latency, latency, latency, startup, peak_bytes=1, error=None)


def result(workload, **latencies):
    return Result(workload, {engine: figures(time) for engine, time in latencies.items()}, flops=1)


def test_the_default_is_the_float32_workloads_and_apart_from_them_the_trees_and_the_quantized():
    sizes = {suite: len(names) for suite, names in suites.select([]).items()}

    assert sizes == {"float32": 12, "trees": 6, "quantized": 7}


def test_suites_and_workloads_mix_without_repeats():
    selection = suites.select(["gru", "mlp", "extended", "lstm"])

    assert selection == {"float32": ["lstm", "mlp"], "extended": list(suites.SUITES["extended"])}


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"'resnet'.*resnet18"):
        suites.select(["resnet"])


def test_means_take_the_better_peer_for_each_model_and_leave_out_the_mlp():
    results = [
        result("resnet18", redshank=1, onnxruntime=2, openvino=9),
        result("lstm", redshank=1, onnxruntime=32, openvino=4.5),
        result("mlp", redshank=1, onnxruntime=1000),
    ]

    means = geometric_means(results)["latency"]

    assert (means["onnxruntime"], means[BETTER_PEER]) == pytest.approx((8, 3))


def test_warm_startup_subtracts_a_steady_run_on_both_sides():
    engines = {"redshank": figures(latency=2), "onnxruntime": figures(latency=10, startup=34)}

    ratios = Result("lstm", engines, flops=1, warm_startup=5).ratios()

    assert ratios["warm_startup"] == {"onnxruntime": (34 - 10) / (5 - 2)}


@pytest.mark.parametrize(
    ("workload", "error", "is_accurate"),
    [("resnet50-int8", 0.12, True), ("resnet50-int8", 0.2, False), ("resnet50", 0.12, False)],
)
def test_only_a_quantized_workload_may_be_as_far_off_as_the_peer(workload, error, is_accurate):
    errors = {"redshank": error, "onnxruntime": 0.1}
    engines = {engine: replace(figures(1), error=errors[engine]) for engine in errors}

    assert Result(workload, engines, flops=1).is_accurate == is_accurate


@pytest.mark.usefixtures("short_bursts")
def test_a_failing_workload_is_reported_and_the_others_are_timed(projection, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "ROOT", tmp_path)
    for workload, content in {"resnet18": b"not a model", "lstm": projection.read_bytes()}.items():
        model = cache.model_path(workload)
        model.parent.mkdir(parents=True, exist_ok=True)
        model.write_bytes(content)
        np.savez(cache.inputs_path(model), x=np.ones((1, 64), np.float32))

    arguments = "resnet18 lstm --against onnxruntime --warm-cache -o results.json"
    outcome = CliRunner().invoke(app, arguments, catch_exceptions=False)

    document = json.loads(Path("results.json").read_text())
    assert outcome.exit_code == 1
    assert "geometric mean" in outcome.stdout
    assert list(document["failures"]) == ["resnet18"]
    assert document["suites"]["float32"]["geometric_means"]["warm_startup"]["onnxruntime"] > 0


@pytest.mark.usefixtures("short_bursts")
def test_trees_are_fed_a_batch_at_a_time_and_not_given_to_openvino(
    projection, tmp_path, monkeypatch
):
    monkeypatch.setattr(cache, "ROOT", tmp_path)
    model = cache.model_path("xgboost-1")
    model.parent.mkdir(parents=True)
    model.write_bytes(projection.read_bytes())
    np.savez(cache.inputs_path(model), x=np.ones((5, 1, 64), np.float32))

    outcome = CliRunner().invoke(app, "xgboost-1 -o results.json", catch_exceptions=False)

    workloads = json.loads(Path("results.json").read_text())["suites"]["trees"]["workloads"]
    assert outcome.exit_code == 0
    assert list(workloads["xgboost-1"]["engines"]) == ["redshank", "onnxruntime"]
