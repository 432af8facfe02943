"""onnxruntime-genai, unmodified, generates through `redshank exec`."""

from tests.clients.applications import run


def test_genai_generates_the_text_that_it_does_on_onnx_runtime():
    # `run` checks Redshank's trace, which here only calls through the C ABI can have written.
    expected, actual = (run("genai", on_redshank=ours).results for ours in (False, True))

    assert actual["tokens"].tolist() == expected["tokens"].tolist()
    assert "tide" in str(actual["text"])
