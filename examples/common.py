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


def agent_arguments(description: str | None, steps: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--steps", type=positive, default=steps, help="steps in the environment")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log-dir", type=Path, help="a folder for TensorBoard")
    return parser


def print_returns(env: object, policy: object, episodes: int) -> None:
    """Both play the same episodes."""
    learned, random = (np.mean(tf.agents.evaluate(env, who, episodes)) for who in (policy, None))
    print(f"return {learned:.3f}, at random {random:.3f}")
