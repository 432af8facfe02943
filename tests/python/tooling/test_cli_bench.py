import json

import pytest

pytestmark = pytest.mark.usefixtures("short_bursts")


def test_redshank_is_timed_alone_by_default(cli, projection):
    document = json.loads(cli("bench", projection, "--random", "--threads", 1, "--json").out)

    figures = document["engines"].pop("redshank")
    assert not document["engines"]
    assert document["machine"]["threads"] == 1
    assert 0 < figures["p50"] <= figures["p90"] <= figures["p99"]
    assert figures["startup"] > figures["latency"] > 0
    assert figures["peak_bytes"] > 0
    assert figures["error"] is None


def test_a_peer_adds_ratios_and_the_output_difference(cli, projection):
    outcome = cli("bench", projection, "--random", "--against", "onnxruntime", "--json")

    document = json.loads(outcome.out)
    ours, theirs = document["engines"]["redshank"], document["engines"]["onnxruntime"]
    assert ours["error"] < 1e-5
    assert document["ratios"]["onnxruntime"]["latency"] == theirs["latency"] / ours["latency"]


def test_table_names_the_peer(cli, projection):
    out = cli("bench", projection, "--random", "--against", "onnxruntime").out

    assert "Ratios to onnxruntime" in out
    assert "Output difference" in out
