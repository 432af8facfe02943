"""The manual's examples run, and its links lead somewhere."""

import re
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

import redshank
from tests.python.legacy import caffe_cases, mxnet_cases, tensorflow_cases
from tests.python.models import floats, make_model, node

ROOT = Path(__file__).resolve().parents[3]
PAGES = {path.name: path for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}

# These need a cluster, a GPU and an operator that does not exist.
ELSEWHERE = {"ray.md", "gpu.md", "adding-an-operator.md"}


def examples_in(page):
    return re.findall(r"^```python\n(.*?)^```", PAGES[page].read_text("utf-8"), re.M | re.S)


def session_of(nodes, inputs, **options):
    return redshank.InferenceSession(make_model(nodes, inputs, **options).SerializeToString())


def sparse_product():
    product = node("SparseToDenseMatMul", "a b", "y", domain="com.microsoft")
    model = make_model([product], {"a": floats(2, 3), "b": floats(3, 2)})
    model.graph.input[0].CopyFrom(
        helper.make_sparse_tensor_value_info("a", TensorProto.FLOAT, [2, 3])
    )
    return redshank.InferenceSession(model.SerializeToString())


def imagined_by(example, array):
    """What an example takes for granted about its model."""
    if "csr" in example:
        return {"session": sparse_product(), "dense": floats(3, 2)}
    if "next_state" in example:
        nodes = [node("Neg", "state", "next_state"), node("Abs", "state", "scores")]
        return {"session": session_of(nodes, {"state": array}, outputs=["next_state", "scores"])}
    return {"session": redshank.InferenceSession("model.onnx"), "feed": {"input": array}}


@pytest.mark.parametrize("page", sorted(set(filter(examples_in, PAGES)) - ELSEWHERE))
def test_examples_run(page, tmp_path):
    array = floats(1, 3, 224, 224)
    model = make_model([node("Relu", "input", "scores")], {"input": array})
    onnx.save(model, "model.onnx")
    caffe_cases.CASES["scale"].write(tmp_path).rename("deploy.prototxt")
    tensorflow_cases.CASES["dense"].write(tmp_path).rename("frozen_graph.pb")
    mxnet_cases.CASES["prelu"].write(tmp_path).rename("resnet-symbol.json")

    modules = {
        "np": np,
        "onnx": onnx,
        "ort": redshank,
        "redshank": redshank,
        "threading": threading,
    }
    names = modules | {"array": array, "model": model, "x": array}
    for example in examples_in(page):
        names |= imagined_by(example, array)
        exec(example, names)
        for name in re.findall(r'register_operator\("com.example", "(\w+)"', example):
            redshank.unregister_operator("com.example", name)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / (file or page)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", x.lower().replace(" ", "-")) for x in headings]
