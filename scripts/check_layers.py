"""Checks that each folder of the library includes only itself and the folders above it.

Also checks that tideflow.h includes every public header.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# As in docs/architecture.md.
LAYERS = [
    "core",
    "graph",
    "cpu",
    "compiler",
    "runtime",
    "ops",
    "autodiff",
    "control",
    "io",
    "data",
    "summary",
    "checkpoint",
    "distribute",
    "nn",
    "seq2seq",
    "train",
    "saved_model",
    "interop",
    "estimators",
    "federated",
    "agents",
    "compat",
]
PUBLIC_PREFIX = "tideflow/"
INCLUDE = re.compile(r'^\s*#\s*include\s*(["<])([^">]+)[">]', re.MULTILINE)
CPU_ONLY = re.compile(r"hwy/|\w*intrin\.h|arm_neon\.h")
STANDARD_HEADER = re.compile(r"[a-z_]+")


def objection(layer: str, is_public: bool, quote: str, header: str) -> str | None:
    """Why a file of `layer` may not include `header`, if there is a reason."""
    if quote == "<":
        if is_public and not STANDARD_HEADER.fullmatch(header):
            return "a public header may use no library but the standard one"
        if layer != "cpu" and CPU_ONLY.match(header):
            return "only cpu/ may name an instruction set"
        return None
    if is_public and not header.startswith(PUBLIC_PREFIX):
        return "a public header may include only public headers"
    included = header.removeprefix(PUBLIC_PREFIX).split("/")[0]
    if included not in LAYERS[: LAYERS.index(layer) + 1]:
        return f"{included} is not above {layer}"
    return None


def violations(root: Path) -> Iterator[str]:
    for top, is_public in ((root / "src", False), (root / "include" / PUBLIC_PREFIX, True)):
        for path in sorted(top.glob("*/**/*.*")):
            layer, name = path.relative_to(top).parts[0], path.relative_to(root)
            if layer not in LAYERS:
                yield f"{name}: the folder {layer} has no place among the layers"
                continue
            for quote, header in INCLUDE.findall(path.read_text()):
                if reason := objection(layer, is_public, quote, header):
                    yield f"{name}: includes {header}, but {reason}"


def omissions(root: Path) -> Iterator[str]:
    include = root / "include"
    umbrella = include / PUBLIC_PREFIX / "tideflow.h"
    listed = {include / header for _, header in INCLUDE.findall(umbrella.read_text())}
    for path in sorted(set(include.rglob("*.h")) - listed - {umbrella}):
        yield f"{umbrella.relative_to(root)}: does not include {path.relative_to(include)}"


if __name__ == "__main__":
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1]
    sys.exit("\n".join([*violations(root), *omissions(root)]) or None)
