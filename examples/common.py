"""What the Python examples share."""

import argparse
import sys
from pathlib import Path

import numpy as np

import tideflow as tf


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def require(path: Path, package: str) -> Path:
    if not path.exists():
        sys.exit(f"There is no {path}. Install {package}, or pass --data.")
    return path


def add_fashion_folder(parser: argparse.ArgumentParser) -> None:
    folder = Path("/usr/share/datasets/fashion-mnist")
    parser.add_argument("--data", type=Path, default=folder, help="the folder of IDX files")


def load_fashion(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    def read(name: str) -> np.ndarray:
        file = folder / name if (folder / name).exists() else folder / f"{name}.gz"
        return tf.io.read_idx(require(file, "dataset-fashion-mnist")).numpy()

    images = read(f"{part}-images-idx3-ubyte")[..., None].astype(np.float32) / 255
    return images, read(f"{part}-labels-idx1-ubyte")
