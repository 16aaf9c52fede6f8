"""What the Python examples share."""

import argparse
import sys
from pathlib import Path


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def require(path: Path, package: str) -> Path:
    if not path.exists():
        sys.exit(f"There is no {path}. Install {package}, or pass --data.")
    return path
