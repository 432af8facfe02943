import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

A = np.array([[5, 7, 9], [2, 4, 6]], np.float32)
B = np.array([[1, 2, 3], [4, 5, 6]], np.float32)


@pytest.fixture
def tensor_files():
    np.save("a.npy", A)
    np.save("b.npy", B)
    np.save("lr=1.npy", A)
    np.save("fortran.npy", np.asfortranarray(A))
    np.save("double.npy", A.astype(np.float64))
    np.savez("named.npz", b=B, a=A)
    np.savez_compressed("positional.npz", A, B)
    onnx.save_tensor(onnx.numpy_helper.from_array(B, "b"), "named.pb")
    onnx.save_tensor(onnx.numpy_helper.from_array(B), "unnamed.pb")
    Path("empty.npy").touch()
    Path("cut.npz").write_bytes(Path("named.npz").read_bytes()[:100])


def saved(name="difference"):
    with np.load("out.npz") as archive:
        return archive[name]


@pytest.mark.usefixtures("tensor_files")
@pytest.mark.parametrize(
    "inputs",
    [
        ["a.npy", "b.npy"],
        ["b=b.npy", "a=a.npy"],
        ["b.npy", "a=a.npy"],
        ["lr=1.npy", "b=b.npy"],
        ["fortran.npy", "b.npy"],
        ["named.npz"],
        ["positional.npz"],
        ["named.pb", "a.npy"],
        ["a.npy", "unnamed.pb"],
    ],
    ids=" ".join,
)
def test_files_reach_the_inputs_that_they_name(cli, subtraction, inputs):
    outcome = cli("run", subtraction, *(f"--input={file}" for file in inputs), "-o", "out.npz")

    assert outcome.status == 0
    np.testing.assert_array_equal(saved(), A - B)


@pytest.mark.usefixtures("tensor_files")
def test_summary_gives_type_shape_values_and_range(cli, subtraction):
    row = cli("run", subtraction, "-i", "named.npz").out.splitlines()[-1]

    assert " ".join(row.split()) == "difference float32 (2,3) 4 5 6 -2 ... -2 2 6"


def test_random_inputs_take_their_sizes_from_dim_and_repeat(cli, subtraction):
    results = []
    for _ in range(2):
        cli("run", subtraction, "--random", "--dim", "batch=5", "-o", "out.npz")
        results.append(saved())

    assert results[0].shape == (5, 3)
    assert results[0].any()
    np.testing.assert_array_equal(*results)


def test_names_from_the_model_are_shown_as_text(cli, save_model):
    model = save_model("Relu", ["x"], "[/bold]:bird:\x1b[2J", [2])

    assert r"[/bold]:bird:\x1b[2J" in cli("run", model, "--random").out


def test_an_output_may_share_a_name_with_a_parameter_of_savez(cli, save_model):
    cli("run", save_model("Relu", ["x"], "file", [2]), "--random", "-o", "out.npz")

    assert saved("file").shape == (2,)


@pytest.mark.usefixtures("tensor_files")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "No value for 'a' (batch,3), 'b' (batch,3)"),
        ("-i c=a.npy -i b.npy", "The files give 'c', 'a'"),
        ("-i absent.npy", "absent.npy: No such file"),
        ("-i a.csv", "a.csv is not a .npy, .npz, .pb or .json file"),
        ("-i empty.npy", "empty.npy is not a readable .npy file"),
        ("-i cut.npz", "cut.npz is not a readable .npz file"),
        ("-i a=named.npz", "named.npz holds 2 arrays"),
        ("-i named.npz -i named.pb", "Input 'b' is given twice"),
        ("-i named.npz -i a.npy", "3 tensors are given"),
        ("-i double.npy -i b.npy", "float"),
        ("--dim batch=2", "needs --random"),
        ("--random --dim batch", "NAME=SIZE"),
        ("--random --dim batch=-1", "NAME=SIZE"),
        ("--random --dim n=2", "No dimension is called 'n'. The model has 'batch'"),
        ("--random -o out.txt", "must end in .npz"),
        ("--random -o absent/out.npz", "there is no folder absent"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(cli, subtraction, arguments, cause):
    files = set(Path().iterdir())

    outcome = cli("run", subtraction, "-o", "out.npz", *arguments.split())

    assert outcome.status == 1
    assert cause in outcome.err
    assert outcome.err.count("\n") == 1
    assert set(Path().iterdir()) == files


@pytest.mark.parametrize("model", ["absent.onnx", "hf:owner/model.onnx"])
def test_a_model_that_cannot_be_found_is_named(cli, model):
    outcome = cli("run", model, "--random")

    assert outcome.status == 1
    assert model in outcome.err
    assert "ONNXRuntimeError" not in outcome.err


def test_a_hub_model_comes_with_its_external_data_only(cli, subtraction, monkeypatch):
    wanted = ["onnx/model.onnx", "onnx/model.onnx_data", "onnx/model.onnx.data"]
    others = ["onnx/model_fp16.onnx", "onnx/model_fp16.onnx_data", "model.safetensors"]

    def snapshot_download(repository, allow_patterns):
        for file in wanted + others:
            if any(Path(file).match(pattern) for pattern in allow_patterns):
                Path(repository, file).parent.mkdir(parents=True, exist_ok=True)
                Path(repository, file).write_bytes(subtraction.read_bytes())
        return repository

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)

    assert cli("run", "hf:owner/repo/onnx/model.onnx", "--random").status == 0
    assert set(Path("owner/repo").rglob("*.*")) == {Path("owner/repo", file) for file in wanted}
    assert "owner/repo has no file called 'x.onnx'" in cli("run", "hf:owner/repo/x.onnx").err


def test_the_package_runs_as_a_module(subtraction):
    command = [sys.executable, "-m", "redshank", "run", subtraction, "--random"]

    assert "difference" in subprocess.check_output(command, text=True)


def test_importing_the_package_leaves_the_command_line_unloaded():
    script = "import sys, redshank; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert not {"typer", "rich", "huggingface_hub", "redshank._cli"} & set(modules)
