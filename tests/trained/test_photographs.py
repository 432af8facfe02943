"""From a photograph to its class, with a trained ResNet-50."""

import subprocess
import sys
from pathlib import Path

import pytest
import skimage.data
from huggingface_hub import hf_hub_download

from examples import classify_photo

PHOTOS = Path(skimage.data.__file__).parent


@pytest.mark.parametrize(("photo", "name"), [("chelsea.png", "cat"), ("coffee.png", "espresso")])
def test_the_example_and_the_command_name_what_a_photograph_shows(photo, name, capsys):
    classify_photo.main(PHOTOS / photo)
    assert name in capsys.readouterr().out.splitlines()[-5]

    labels = hf_hub_download(classify_photo.REPOSITORY, "config.json")
    command = ["run", classify_photo.MODEL, "-i", PHOTOS / photo, "--labels", labels]
    printed = subprocess.check_output([sys.executable, "-m", "redshank", *command], text=True)
    assert name in printed.splitlines()[-5]
