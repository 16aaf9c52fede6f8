"""Cells over sequences. `parallel_iterations` and `swap_memory` are hints with no effect."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tideflow import _core, nest, seq2seq
from tideflow._core import Tensor, arrays, v1
from tideflow.compat.v1._building import in_graph
from tideflow.compat.v1.nn.rnn_cell import as_cell

if TYPE_CHECKING:
    from tideflow.types import DTypeLike, TensorLike


@in_graph
def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: TensorLike | None = None,
    initial_state: Any = None,
    dtype: DTypeLike | None = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """The outputs and the last state, from one loop over [batch, time, ...].

    Past an example's `sequence_length` its outputs are zero and its state stays.
    """
    options = v1.rnn_options(sequence_length, initial_state, dtype, time_major, scope)
    outputs, state = v1.dynamic_rnn(as_cell(cell), inputs, options)
    return outputs, state


@in_graph
def static_rnn(
    cell: Any,
    inputs: Sequence[Any],
    initial_state: Any = None,
    dtype: DTypeLike | None = None,
    sequence_length: TensorLike | None = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """The same for a list with an input for each step, whose ops are repeated for each."""
    options = v1.rnn_options(sequence_length, initial_state, dtype, False, scope)
    outputs, state = v1.static_rnn(as_cell(cell), inputs, options)
    return outputs, state


@in_graph
def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: TensorLike | None = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: DTypeLike | None = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """The forward and the backward outputs, and then the two last states."""
    options = v1.rnn_options(sequence_length, initial_state_fw, dtype, time_major, scope)
    cells = as_cell(cell_fw), as_cell(cell_bw)
    forward, backward = v1.bidirectional_dynamic_rnn(*cells, inputs, options, initial_state_bw)
    return (forward[0], backward[0]), (forward[1], backward[1])


@in_graph
def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Sequence[Any],
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: DTypeLike | None = None,
    sequence_length: TensorLike | None = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """The outputs of both directions side by side for each step, and the two last states."""
    options = v1.rnn_options(sequence_length, initial_state_fw, dtype, False, scope)
    cells = as_cell(cell_fw), as_cell(cell_bw)
    forward, backward = v1.static_bidirectional_rnn(*cells, inputs, options, initial_state_bw)
    outputs = nest.map_structure(lambda *both: arrays.concat(both, -1), forward[0], backward[0])
    return outputs, forward[1], backward[1]


def raw_rnn(
    cell: Any,
    loop_fn: Callable[[Tensor, Any, Any, Any], Any],
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """Steps until every example has finished. Returns the emitted `TensorArray`s and both states.

    `loop_fn(time, cell_output, cell_state, loop_state)` returns `(finished, next_input, next_state,
    emit_output, next_loop_state)`. At time 0 its other arguments are None.
    """
    emitted, state, loop_state = v1.raw_rnn(as_cell(cell), loop_fn, scope)
    return emitted, state, loop_state


@in_graph
def rnn_decoder(
    decoder_inputs: Sequence[Any],
    initial_state: Any,
    cell: Any,
    loop_function: Callable[[Any, int], Any] | None = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """As `static_rnn`. With `loop_function`, each input after the first is made from the output
    before it and the step's number."""
    outputs, state = v1.rnn_decoder(
        decoder_inputs, initial_state, as_cell(cell), loop_function, scope
    )
    return outputs, state


@in_graph
def sequence_loss_by_example(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    softmax_loss_function: Any = None,
) -> Tensor:
    """The weighted cross-entropy of each example, from lists with an item for each step."""
    flat_targets = [arrays.reshape(target, [-1]) for target in targets]
    losses = seq2seq.sequence_loss(
        arrays.stack(logits, 1),
        arrays.stack(flat_targets, 1),
        arrays.stack(weights, 1),
        average_across_timesteps=average_across_timesteps,
        average_across_batch=False,
        softmax_loss_function=softmax_loss_function,
    )
    return losses if average_across_timesteps else _core.reductions.reduce_sum(losses, 1)


@in_graph
def sequence_loss(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
) -> Tensor:
    """The mean or the sum of `sequence_loss_by_example`."""
    each = sequence_loss_by_example(
        logits, targets, weights, average_across_timesteps, softmax_loss_function
    )
    reductions = _core.reductions
    return reductions.reduce_mean(each) if average_across_batch else reductions.reduce_sum(each)
