"""Loops and branches, with TensorFlow's signatures.

Eagerly a body runs at each step. In a `tf.function` it is traced into one node, whatever the number
of steps. `parallel_iterations`, `swap_memory` and `infer_shape` are hints with no effect.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tideflow import _core, nest
from tideflow._core import control
from tideflow._shapes import TensorSpec
from tideflow.autograph._conversion import converted
from tideflow.errors import DTypeError, InvalidArgumentError

if TYPE_CHECKING:
    from tideflow.types import TensorLike

_Branch = Callable[[], Any]


def _scope(name: str | None) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext() if name is None else _core.name_scope(name)


def _require_callable(op: str, **functions: object) -> None:
    for name, function in functions.items():
        if not callable(function):
            raise DTypeError(f"{op}: `{name}` must be callable, but is {function!r}.")


def _detached_unless(back_prop: bool, results: Any) -> Any:
    return results if back_prop else control.stop_gradients(results)


def _parameter_names(body: Callable[..., Any], count: int) -> list[str]:
    """What the body calls each of its `count` arguments."""
    try:
        parameters = list(inspect.signature(body).parameters.values())
    except ValueError:
        parameters = []
    names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL][:count]
    return names + [f"loop_vars[{i}]" for i in range(len(names), count)]


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: TensorLike | None = None,
    name: str | None = None,
) -> Any:
    """Repeats `loop_vars = body(*loop_vars)` while `cond(*loop_vars)`, and returns the last values.

    A loop is fastest when it counts: its condition is `i < n`, its body adds 1 to `i`, and it reads
    and writes arrays at `i`.

    Args:
        cond: Gives a bool scalar.
        body: Keeps each variable's structure, dtype and shape. A lone variable needs no list.
        loop_vars: A list or tuple of tensors, numbers, `TensorArray`s, or nests of them.
        shape_invariants: A `TensorShape` or `TensorSpec` for each, with None for a size that may
            change from step to step.
        parallel_iterations: A hint with no effect.
        back_prop: False stops gradients at the results.
        swap_memory: A hint with no effect. To save memory, see `tf.recompute_grad`.
        maximum_iterations: Ends the loop after this many steps, whatever `cond` says.
        name: A name scope.
    """
    _require_callable("while_loop", cond=cond, body=body)
    if not isinstance(loop_vars, (list, tuple)) or not loop_vars:
        raise DTypeError(
            f"while_loop: `loop_vars` must be a list or tuple that is not empty, not {loop_vars!r}."
        )

    def step(values: Sequence[Any]) -> Any:
        result = converted(body)(*values)
        return result if len(values) > 1 or isinstance(result, (list, tuple)) else [result]

    with _scope(name):
        results = control.while_loop(
            lambda values: converted(cond)(*values),
            step,
            loop_vars,
            shape_invariants,
            maximum_iterations,
            _parameter_names(body, len(loop_vars)),
        )
        return _detached_unless(back_prop, results)


def recur(
    step: Callable[[Any, Any], tuple[Any, Any]],
    initial: Any,
    inputs: Any = None,
    *,
    steps: TensorLike | None = None,
    reverse: bool = False,
    until: Callable[[Any], Any] | None = None,
    name: str | None = None,
) -> Any:
    """The loop behind every recurrent layer. Returns the last state, and the outputs stacked.

    Args:
        step: Maps the state and row t of each input to `(state, outputs)`. All may be nests.
        initial: The first state.
        inputs: Tensors whose first axis is time.
        steps: Needed if there are no inputs. Otherwise it must be their length.
        reverse: Goes from the last row to the first. Row t of the outputs still belongs to row t of
            the inputs.
        until: Asked about the state before each step. The loop ends once it is true, and the
            outputs then have a row for each step taken. Not with `reverse`.
        name: A name scope.
    """
    _require_callable("recur", step=step)
    with _scope(name):
        return control.recur(converted(step), initial, inputs, steps, reverse, converted(until))


def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """The total after each row of `elems`, stacked, where `total = fn(total, row)`.

    Without an `initializer`, the row that comes first starts the total.
    """
    _require_callable("scan", fn=fn)
    with _scope(name):
        return _detached_unless(back_prop, control.scan(converted(fn), elems, initializer, reverse))


def foldl(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last total of `tf.scan`."""
    _require_callable("foldl", fn=fn)
    with _scope(name):
        return _detached_unless(
            back_prop, control.fold(converted(fn), elems, initializer, reverse=False)
        )


def foldr(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """As `tf.foldl`, from the last row to the first."""
    _require_callable("foldr", fn=fn)
    with _scope(name):
        return _detached_unless(
            back_prop, control.fold(converted(fn), elems, initializer, reverse=True)
        )


def _as_promised(promise: Any, value: Any) -> Any:
    """`value` as a tensor of that dtype or spec."""
    spec = promise if isinstance(promise, TensorSpec) else None
    try:
        tensor = _core.convert_to_tensor(value, promise if spec is None else spec.dtype)
        return tensor if spec is None else _core.arrays.ensure_shape(tensor, spec.shape)
    except InvalidArgumentError as error:
        raise type(error)(f"map_fn: `fn_output_signature` has {promise!r}: {error}") from None


def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
    fn_output_signature: Any = None,
) -> Any:
    """`fn` of each row of `elems`, stacked.

    `fn_output_signature`, or its older name `dtype`, is a nest of dtypes or `TensorSpec`s that the
    results must fit. It is never needed.
    """
    _require_callable("map_fn", fn=fn)
    signature = dtype if fn_output_signature is None else fn_output_signature

    def checked(row: Any) -> Any:
        return nest.map_structure(_as_promised, signature, converted(fn)(row), check_types=False)

    with _scope(name):
        results = control.map_fn(converted(fn) if signature is None else checked, elems)
        return _detached_unless(back_prop, results)


def vectorized_map(
    fn: Callable[[Any], Any], elems: Any, fallback_to_while_loop: bool = True, warn: bool = True
) -> Any:
    """`tf.map_fn`. It is always a loop, whose products a compiled function merges over the rows."""
    if not fallback_to_while_loop:
        raise InvalidArgumentError(
            "vectorized_map is a loop, so it needs `fallback_to_while_loop`."
        )
    return map_fn(fn, elems)


def cond(
    pred: TensorLike,
    true_fn: _Branch | None = None,
    false_fn: _Branch | None = None,
    name: str | None = None,
) -> Any:
    """`true_fn() if pred else false_fn()`. Only the chosen branch runs, and gets gradients.

    A `tf.function` traces both unless it knows `pred`, and they must then return the same
    structure, dtypes and ranks.
    """
    _require_callable("cond", true_fn=true_fn, false_fn=false_fn)
    with _scope(name):
        return control.cond(pred, converted(true_fn), converted(false_fn))


def _pairs(op: str, pairs: Any) -> tuple[tuple[Any, Any], ...]:
    items = tuple(pairs.items() if isinstance(pairs, Mapping) else pairs)
    for item in items:
        if not isinstance(item, (list, tuple)) or len(item) != 2:
            raise DTypeError(f"{op}: expected a pair that ends in a function, but got {item!r}.")
    return tuple((key, converted(function)) for key, function in items)


def _unwrapping(branch: Any) -> Any:
    """Makes a branch that returns a list of one item return that item."""

    def unwrapped() -> Any:
        result = branch()
        return result[0] if type(result) in (list, tuple) and len(result) == 1 else result

    return unwrapped if callable(branch) else branch


def case(
    pred_fn_pairs: Iterable[tuple[TensorLike, _Branch]],
    default: _Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str | None = None,
) -> Any:
    """Runs the first function whose predicate is true, or else `default`.

    It is an error if there is neither or, with `exclusive`, if several are true. Unless `strict`, a
    result that is a list of one item becomes that item.
    """
    pairs = _pairs("case", pred_fn_pairs)
    default = converted(default)
    if not strict:
        pairs = tuple((predicate, _unwrapping(branch)) for predicate, branch in pairs)
        default = _unwrapping(default)
    with _scope(name):
        return control.first_case(pairs, default, exclusive)


def switch_case(
    branch_index: TensorLike,
    branch_fns: Sequence[_Branch] | Sequence[tuple[int, _Branch]] | Mapping[int, _Branch],
    default: _Branch | None = None,
    name: str | None = None,
) -> Any:
    """Runs `branch_fns[branch_index]`. An index out of range takes `default`, or else the last.

    The functions come in a list, or with their numbers in pairs or a dict.
    """
    is_list = not isinstance(branch_fns, Mapping) and all(map(callable, branch_fns))
    pairs = _pairs("switch_case", enumerate(branch_fns) if is_list else branch_fns)
    numbers = sorted(number for number, _ in pairs)
    if numbers != list(range(len(pairs))):
        raise InvalidArgumentError(
            f"switch_case: the branches must be numbered from 0 without gaps, but are {numbers}."
        )
    branches = tuple(map(dict(pairs).get, numbers))
    with _scope(name):
        return control.switch_case(
            branch_index, branches if default is None else (*branches, converted(default))
        )
