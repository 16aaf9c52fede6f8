"""Runs clang-tidy on each source file that has changed since it last passed.

A file has changed if it, a project header that it includes, its flags or .clang-tidy has. Passes
are remembered in the user's cache folder, so a fresh clone gains from them too.

Most of the time goes into headers, so files of one folder are checked together, through a file that
includes them. As in the unity build, their file-local names must differ. A unity build has such
files already.
"""

import argparse
import functools
import hashlib
import json
import math
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

CLANG_TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parents[1]
SETTINGS = ROOT / ".clang-tidy"
FOLDERS = ("bench", "cli", "examples", "include", "python", "src", "tests")
CHECKED = [ROOT / folder for folder in FOLDERS]
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "tideflow", "tidy")
LARGEST_BATCH = 20


class Source(NamedTuple):
    path: Path
    flags: tuple[str, ...]
    stamp: Path


@functools.cache
def is_checked(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in CHECKED)


def is_unity_file(path: Path) -> bool:
    return path.parent.name == "Unity"


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def dependencies(build: Path) -> dict[Path, set[Path]]:
    """The project files that each source file read when Ninja last compiled it."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    found = {}
    for entry in listing.split("\n\n"):
        names = [line.strip() for line in entry.splitlines() if line.startswith(" ")]
        paths = [Path(os.path.normpath(build / name)) for name in names]
        if paths:
            found[paths[0]] = set(filter(is_checked, paths))
    return found


def flags_of(command: str) -> tuple[str, ...]:
    """A compile command without the compiler, the object file and the source file."""
    words = shlex.split(command)
    return tuple(words[1 : words.index("-o")])


def sources_of(build: Path) -> Iterator[Source]:
    version = subprocess.check_output([CLANG_TIDY, "--version"])
    files = dependencies(build)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        # A dependency that is built from source has unity files too.
        if is_checked(path := Path(entry["file"])) or (is_unity_file(path) and files[path]):
            digest = hashlib.sha256(version + entry["command"].replace(str(ROOT), "").encode())
            for file in [SETTINGS, *sorted(files[path])]:
                digest.update(digest_of(file))
            yield Source(path, flags_of(entry["command"]), PASSES / digest.hexdigest())


def batches_of(sources: list[Source]) -> Iterator[list[Source]]:
    groups = defaultdict(list)
    for source in sources:
        text = source.path.read_text()
        # The first kind includes itself once per instruction set.
        stays_alone = "#include <hwy/foreach_target.h>" in text or "\nint main(" in text
        if stays_alone or is_unity_file(source.path):
            yield [source]
        else:
            groups[source.path.parent, source.flags].append(source)
    for group in groups.values():
        count = math.ceil(len(group) / LARGEST_BATCH)
        yield from (group[first::count] for first in range(count))


def check(batch: list[Source]) -> bool:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as unit:
        for source in batch:
            unit.write(f'#include "{source.path}"\n')
        unit.flush()
        command = [CLANG_TIDY, "--quiet", f"--config-file={SETTINGS}", unit.name]
        run = subprocess.run([*command, "--", *batch[0].flags], capture_output=True)
    if run.returncode != 0:
        print((run.stdout + run.stderr).decode(errors="replace"), flush=True)
        return False
    for source in batch:
        source.stamp.touch()
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder in which Ninja has built everything")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()

    sources = list(sources_of(arguments.build.resolve()))
    changed = [source for source in sources if not source.stamp.exists()]
    print(f"clang-tidy: {len(changed)} of {len(sources)} files have changed", flush=True)

    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passes = list(pool.map(check, sorted(batches_of(changed), key=len, reverse=True)))
    sys.exit(None if all(passes) else "clang-tidy found faults")


if __name__ == "__main__":
    main()
