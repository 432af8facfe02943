import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from redshank import vision
from tests.python.vision.pictures import photograph

IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
DEFAULTS = {"fit": "center_crop", "interpolation": "pillow_bilinear"}
NAMES = ["ant", "bee, a [bold]worker", "cicada", "dragonfly", "earwig", "fourmi ailée"]


@pytest.fixture
def seen(cli, save_model):
    """What a model with an input of some shape is given."""

    def run(shape, file, *flags, element=onnx.TensorProto.FLOAT):
        path = save_model("Identity", ["x"], "y", shape)
        model = onnx.load(path)
        for value in (*model.graph.input, *model.graph.output):
            value.type.tensor_type.elem_type = element
        onnx.save(model, path)

        outcome = cli("run", path, "-i", file, "-o", "out.npz", *flags)
        assert outcome.status == 0, outcome.err
        with np.load("out.npz") as archive:
            return archive["y"]

    Image.fromarray(photograph()).save("cat.png")
    return run


def test_an_image_takes_the_form_of_its_input(seen):
    image = photograph()
    expected = vision.preprocess(image, (48, 32), **DEFAULTS, **IMAGENET)
    np.testing.assert_equal(seen(["batch", 3, 32, 48], "cat.png"), expected)
    np.testing.assert_equal(seen([32, 48, 3], "x=cat.png"), expected[0].transpose(1, 2, 0))
    np.testing.assert_equal(
        seen(["n", "c", "h", "w"], "cat.png", "--image-size", "48x32"), expected
    )
    np.testing.assert_equal(
        seen([1, "h", "w", 3], "cat.png", element=onnx.TensorProto.UINT8), image[None]
    )

    gray = Image.fromarray(image).convert("L")
    np.testing.assert_equal(
        seen([1, 1, 28, 28], "cat.png"), vision.preprocess(gray, 28, color="gray", **DEFAULTS)
    )


def test_flags_choose_the_preparation(seen):
    actual = seen(
        [1, 3, 40, 40], "cat.png", "--mean", "0.5", "--std", "1, 2,3", "--fit", "letterbox"
    )
    expected = vision.preprocess(
        photograph(), 40, mean=0.5, std=(1, 2, 3), **DEFAULTS | {"fit": "letterbox"}
    )
    np.testing.assert_equal(actual, expected)


def test_files_as_cameras_and_editors_save_them_give_the_same_pixels(seen):
    gray = photograph(channels=1)
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(gray).save("plain.png")
    Image.fromarray(np.rot90(gray)).save("turned.png", exif=turned)
    Image.fromarray(gray.astype(np.uint16) * 257).save("deep.png")
    Image.fromarray(gray).convert("P").save("palette.GIF")
    Image.fromarray(gray).convert("RGBA").save("alpha.tiff")
    Image.fromarray(gray).save("misnamed.jpg", "PNG")

    expected = seen([1, 3, 64, 64], "plain.png")
    for file in ("turned.png", "deep.png", "palette.GIF", "alpha.tiff", "misnamed.jpg"):
        np.testing.assert_equal(seen([1, 3, 64, 64], file), expected, file)


@pytest.mark.parametrize(
    ("shape", "arguments", "message"),
    [
        (
            [1, 3, 8, 8],
            ["-i", "cut.png"],
            "cut.png is not a readable image: image file is truncated",
        ),
        (
            [1, 3, 8, 8],
            ["-i", "page.jpg"],
            "page.jpg is not a readable image: its format is unknown",
        ),
        ([1, 3, 8, 8], ["-i", "gone.jpg"], "gone.jpg: No such file"),
        (
            [1, 8],
            ["-i", "cat.png"],
            "cat.png is an image, but input 'x' is a tensor(float) of shape (1,8)",
        ),
        ([1, 3, 8, 8], ["-i", "cat.png", "--mean", "1;2"], "--mean '1;2' is not a number"),
        (
            [1, 3, 8, 8],
            ["-i", "cat.png", "--std", "1,2"],
            "has 2 numbers, but there are 3 channels",
        ),
        ([1, 3, 8, 8], ["-i", "cat.png", "--image-size", "8,8"], "not of the form WIDTHxHEIGHT"),
        ([1, 3, 8, 8], ["--random", "--mean", "0"], "are for images, but none is given"),
    ],
)
@pytest.mark.usefixtures("seen")
def test_a_mistake_with_an_image_is_named(cli, save_model, shape, arguments, message):
    Path("cut.png").write_bytes(Path("cat.png").read_bytes()[:5000])
    Path("page.jpg").write_text("<html>")
    outcome = cli("run", save_model("Identity", ["x"], "y", shape), *arguments)
    assert outcome.status != 0
    assert message in outcome.err


@pytest.fixture
def classify(cli, save_model):
    def run(scores, file, contents):
        np.save("scores.npy", np.float32(scores))
        Path(file).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        model = save_model("Identity", ["x"], "y", np.shape(scores))
        return cli("run", model, "-i", "scores.npy", "--labels", file)

    return run


@pytest.mark.parametrize(
    ("file", "contents"),
    [
        ("labels.txt", "\n".join(NAMES)),
        ("labels.txt", "\ufeff" + " \r\n".join(NAMES) + "\r\n\r\n"),
        ("labels.json", json.dumps(NAMES)),
        ("labels.json", json.dumps(dict(reversed(list(enumerate(NAMES)))))),
        ("config.JSON", json.dumps({"depths": [3], "id2label": dict(enumerate(NAMES))})),
    ],
)
@pytest.mark.parametrize("are_logits", [False, True])
def test_labels_name_the_top_classes(classify, file, contents, are_logits):
    shares = np.array([[0.05, 0.5, 0.01, 0.1, 0.04, 0.3]])
    outcome = classify(np.log(shares) + 3 if are_logits else shares, file, contents)
    assert [" ".join(line.split()) for line in outcome.out.splitlines()[-5:]] == [
        "bee, a [bold]worker 1 50.0%",
        "fourmi ailée 5 30.0%",
        "dragonfly 3 10.0%",
        "ant 0 5.0%",
        "earwig 4 4.0%",
    ]


@pytest.mark.parametrize(
    ("file", "contents", "message"),
    [
        (
            "labels.txt",
            "a\nb",
            "There are 2 labels, but no output has a score for each: 'y' (1,3).",
        ),
        ("labels.txt", "a\nb\nc".encode("utf-16"), "labels.txt is not a readable list of labels"),
        ("labels.txt", "a\nb\nc".encode("utf-16-le"), "it is not UTF-8 text"),
        ("labels.txt", "\n", "it is empty"),
        ("labels.json", '{"1": "a", "2": "b", "3": "c"}', "whose keys count from 0"),
    ],
)
def test_a_mistake_with_labels_is_named(classify, file, contents, message):
    outcome = classify([[1, 2, 3]], file, contents)
    assert outcome.status != 0
    assert message in outcome.err
