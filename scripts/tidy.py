"""Runs clang-tidy on each source file that has changed since it last passed.

A file has changed if it, a project header that it includes, its flags or a .clang-tidy file has.
Passes are remembered in the user's cache folder, so a fresh clone gains from them too.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parents[1]
CHECKED = [ROOT / folder for folder in ("examples", "include", "python", "src", "tests")]
PASSES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "tideflow", "tidy")


def is_checked(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in CHECKED)


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def dependencies(build: Path) -> dict[Path, set[Path]]:
    """The project files that each source file read when Ninja last compiled it."""
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "deps"], text=True)
    found = {}
    for entry in listing.split("\n\n"):
        names = [line.strip() for line in entry.splitlines() if line.startswith(" ")]
        paths = [Path(os.path.normpath(build / name)) for name in names if "/usr/" not in name]
        if paths:
            found[paths[0]] = set(filter(is_checked, paths))
    return found


def stamp_of(source: Path, command: str, files: set[Path], version: bytes) -> Path:
    settings = {folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT)}
    digest = hashlib.sha256(version + command.replace(str(ROOT), "").encode())
    for path in sorted(files | set(filter(Path.exists, settings))):
        digest.update(digest_of(path))
    return PASSES / digest.hexdigest()


def check(build: Path, source: Path, stamp: Path) -> bool:
    run = subprocess.run([CLANG_TIDY, "--quiet", "-p", build, source], capture_output=True)
    if run.returncode == 0:
        stamp.touch()
    else:
        print((run.stdout + run.stderr).decode(errors="replace"), flush=True)
    return run.returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder in which Ninja has built everything")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    build = arguments.build.resolve()

    version = subprocess.check_output([CLANG_TIDY, "--version"])
    files = dependencies(build)
    stamps = {
        source: stamp_of(source, entry["command"], files[source], version)
        for entry in json.loads((build / "compile_commands.json").read_text())
        if is_checked(source := Path(entry["file"]))
    }
    changed = {source: stamp for source, stamp in stamps.items() if not stamp.exists()}
    print(f"clang-tidy: {len(changed)} of {len(stamps)} files have changed", flush=True)

    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        failures = list(pool.map(functools.partial(check, build), changed, changed.values())).count(False)
    sys.exit(f"clang-tidy: {failures} files failed" if failures else None)


if __name__ == "__main__":
    main()
