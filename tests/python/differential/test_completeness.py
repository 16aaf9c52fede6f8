"""Fails when a class that Keras also has is in no differential test."""

import ast
from pathlib import Path

import pytest
from reference import tensorflow

import tideflow


def names_in_tests():
    """Attributes, and the strings of tables. A comment does not count."""
    nodes = [
        node
        for path in Path(__file__).parent.glob("test_*.py")
        if path != Path(__file__)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    ]
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return attributes | {node.value for node in nodes if isinstance(node, ast.Constant)}


@pytest.mark.parametrize(
    ("module", "base"),
    [("layers", "Layer"), ("losses", "Loss"), ("metrics", "Metric"), ("optimizers", "Optimizer")],
)
def test_every_stock_class_is_compared(module, base):
    ours, theirs = getattr(tideflow.keras, module), getattr(tensorflow.keras, module)
    stock = {
        value.__name__
        for name, value in vars(ours).items()
        if isinstance(value, type) and issubclass(value, getattr(ours, base))
        if name != base and hasattr(theirs, name)
    }
    assert len(stock) >= 5
    assert sorted(stock - names_in_tests()) == []
