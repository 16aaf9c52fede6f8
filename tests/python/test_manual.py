"""Runs the manual's examples in Python, each page as one program, and compiles those in C++."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from manual_givens import COMMON, CPP_DECLARATIONS, GIVENS

ROOT = Path(__file__).parents[2]


def examples_in(language):
    return {
        page.stem: examples
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
        if (examples := re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M))
    }


EXAMPLES = examples_in("python")


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_of_a_page_run(page, tmp_path):
    givens, parts = dict(GIVENS.get(page, {})), [COMMON]
    for number, example in enumerate([*EXAMPLES[page], ""]):
        parts += [textwrap.dedent(givens.pop(number, "")), example]
    assert not givens, "the page has lost an example"
    (tmp_path / "page.py").write_text("\n".join(parts))
    command = [sys.executable, "-W", "error::UserWarning", "page.py"]
    result = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False
    )
    assert result.returncode == 0, result.stderr


def test_the_examples_in_cpp_compile():
    parts = [CPP_DECLARATIONS]
    for page, examples in examples_in("cpp").items():
        for number, example in enumerate(examples):
            parts += [
                f"void example_{number}_of_{page}() {{",
                re.sub(r"#include.*|int main\(\)", "", example),
                "}",
            ]
    command = ["c++", "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", "-x", "c++", "-"]
    result = subprocess.run(
        command, input="\n".join(parts), capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
