"""Runs Caffe networks with OpenCV 4, and saves its results. It runs in its own environment.

python run_opencv.py FOLDER
"""

import sys
from pathlib import Path

import cv2
import numpy as np


def main(folder):
    for case in folder.iterdir():
        network = cv2.dnn.readNetFromCaffe(str(case / "net.prototxt"), str(case / "net.caffemodel"))
        for name, array in np.load(case / "feed.npz").items():
            network.setInput(array, name)
        np.save(case / "result.npy", network.forward())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
