"""Reads event files with TensorBoard's own loader."""

from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.util import tensor_util


def loaded(folder):
    accumulator = plugin_event_accumulator.EventAccumulator(
        str(folder), tensor_size_guidance={}, size_guidance={"tensors": 0}
    )
    return accumulator.Reload()


def points(folder, tag):
    """(step, value) as TensorBoard would show them."""
    events = loaded(folder).Tensors(tag)
    return [(event.step, tensor_util.make_ndarray(event.tensor_proto)) for event in events]


def numbers(folder, tag):
    return [(step, float(value)) for step, value in points(folder, tag)]


def steps(folder, tag):
    return [step for step, _ in points(folder, tag)]


def tags(folder):
    return sorted(loaded(folder).Tags()["tensors"])
