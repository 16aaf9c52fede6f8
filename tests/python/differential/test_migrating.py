"""Keeps the table of names in docs/migrating.md true.

A row is `| module | all, all but or only | names |`. A name may have a `*`.
"""

import fnmatch
import functools
import importlib
import re
import types
from pathlib import Path

import pytest
from reference import tensorflow

import tideflow

PAGE = (Path(__file__).parents[3] / "docs" / "migrating.md").read_text(encoding="utf-8")
ROW = re.compile(r"^\| `(tf[\w.]*)` \| (all|all but|only) \|(.*)\|$", re.MULTILINE)
ROWS = {path: (kind, re.findall("`(.+?)`", names)) for path, kind, names in ROW.findall(PAGE)}
ADVICE = "docs/migrating.md"


def module_at(root, path):
    """None if there is none, as where TensorFlow has dropped it."""
    return functools.reduce(lambda at, name: getattr(at, name, None), path.split(".")[1:], root)


def public_names(module):
    try:
        return {name for name in dir(module) if not name.startswith("_")} if module else set()
    except ImportError:  # It needs the Keras of older TensorFlows.
        return set()


def is_mirror(path, name):
    """Whether it is a module of `compat.v1` that has all the names of its present counterpart."""
    if path != "tf.compat.v1" or f"tf.{name}" not in ROWS:
        return False
    return public_names(getattr(tideflow, name)) <= public_names(getattr(tideflow.compat.v1, name))


def matching(names, patterns):
    return {name for pattern in patterns for name in fnmatch.filter(names, pattern)}


@pytest.mark.parametrize("path", ROWS)
def test_a_row_is_true(path):
    kind, patterns = ROWS[path]
    ours, theirs = module_at(tideflow, path), public_names(module_at(tensorflow, path))
    assert ours is not None
    theirs = theirs or public_names(ours) & set(patterns)
    assert [pattern for pattern in patterns if not matching(theirs, [pattern])] == []

    present = {name for name in theirs if hasattr(ours, name)}
    listed, actual = matching(theirs, patterns), present if kind == "only" else theirs - present
    assert sorted(listed - actual) == [], "these should leave the row"
    # Keras is not pinned, and a later one has more names.
    if "keras" not in path or f"Keras {tensorflow.keras.__version__.rpartition('.')[0]}" in PAGE:
        assert sorted(actual - listed) == [], "these should join the row"


@pytest.mark.parametrize("path", ROWS)
def test_each_shared_module_has_a_row(path):
    ours, theirs = module_at(tideflow, path), module_at(tensorflow, path)
    described = [module_at(tideflow, row) for row in ROWS]
    missing = [
        name
        for name in public_names(theirs)
        if isinstance(inner := getattr(ours, name, None), types.ModuleType)
        if inner not in described and not is_mirror(path, name)
    ]
    assert missing == []


@pytest.mark.parametrize("path", ROWS)
def test_an_absent_name_points_to_the_page(path):
    module = "tideflow" + path.removeprefix("tf")
    assert importlib.import_module(module) is module_at(tideflow, path)
    with pytest.raises(AttributeError, match=f"'absent'.*{ADVICE}"):
        _ = module_at(tideflow, path).absent
    for statement in (f"from {module} import absent", f"import {module}.absent.inner"):
        with pytest.raises(ImportError, match=f"absent'.*{ADVICE}"):
            exec(statement)


def test_the_table_was_found():
    assert {"tf", "tf.nest", "tf.keras.layers"} <= ROWS.keys()
    assert len(ROWS) == PAGE.partition("## Names")[2].count("\n| `tf")
