"""One trace of a `tf.function`, as something to call and to look at."""

from __future__ import annotations

import functools
import inspect
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from tideflow import _core, nest
from tideflow._shapes import TensorSpec
from tideflow._signatures import as_specs, conform, has_unknown_rank

if TYPE_CHECKING:
    from tideflow._function import Function

_Kind = inspect.Parameter


class Trace(NamedTuple):
    parameters: list[Any]
    results: Any
    graph: str
    ops: list[str]


class Operation(NamedTuple):
    """A node of a graph. `type` is Tideflow's name for its op."""

    name: str
    type: str


@dataclass(frozen=True)
class FunctionGraph:
    """The graph of a concrete function as it was traced. `print` shows all of it."""

    name: str
    inputs: list[Any]
    outputs: list[Any]
    _trace: Trace

    def get_operations(self) -> list[Operation]:
        """Its outermost nodes, in order."""
        return [Operation(f"{op}_{index}", op) for index, op in enumerate(self._trace.ops)]

    def __str__(self) -> str:
        return self._trace.graph


def _tensors_in(structure: Any) -> list[Any]:
    return [leaf for leaf in nest.flatten(structure) if isinstance(leaf, _core.Tensor)]


def _type_text(value: Any) -> str:
    if isinstance(value, dict):
        return f"Dict[{', '.join(f'[{k!r}, {_type_text(v)}]' for k, v in value.items())}]"
    if nest.is_nested(value):
        container = "List" if isinstance(value, list) else "Tuple"
        return f"{container}[{', '.join(map(_type_text, value))}]"
    return repr(value) if isinstance(value, TensorSpec) else f"Literal[{value!r}]"


class ConcreteFunction:
    """A function that has been traced for some arguments. It takes those that were tensors."""

    def __init__(self, function: Function, bound: inspect.BoundArguments) -> None:
        self._function = function
        self._signature = bound.signature
        bound.apply_defaults()
        self._arguments: dict[str, Any] = as_specs(dict(bound.arguments))
        #: The arguments that a call must give.
        self.specs = {
            name: value
            for name, value in self._arguments.items()
            if any(hasattr(leaf, "dtype") for leaf in nest.flatten(value))
        }
        parameters = [_Kind(name, _Kind.POSITIONAL_OR_KEYWORD) for name in self.specs]
        self.__signature__ = inspect.Signature(parameters)
        self.name = function.name
        #: Of a method, which keeps its instance alive.
        self.__self__: object = None

    def _bound(self, arguments: dict[str, Any]) -> inspect.BoundArguments:
        return inspect.BoundArguments(self._signature, arguments)

    def _given(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """A call may also repeat the Python arguments, and use the names of specs."""
        names = {s.name: name for name, s in self.specs.items() if isinstance(s, TensorSpec)}
        kwargs = {names.get(key, key): value for key, value in kwargs.items()}
        kinds = {self._signature.parameters[name].kind for name in self.specs}
        is_variadic = kinds & {_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD} and (
            not kwargs or not kwargs.keys() <= self.specs.keys()
        )
        if not is_variadic and len(args) + len(kwargs) <= len(self.specs):
            return self.__signature__.bind(*args, **kwargs).arguments
        given = self._signature.bind_partial(*args, **kwargs).arguments
        self.__signature__.bind(**{name: given[name] for name in given.keys() & self.specs})
        return given

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        given = self._given(args, kwargs)
        arguments = self._arguments | {
            name: conform(name, self._arguments[name], value) for name, value in given.items()
        }
        if self._has_unknown_rank:
            self._function._trace_for_ranks(self._flat_specs, self._flat(arguments))
        bound = self._bound(arguments)
        return self._function(*bound.args, **bound.kwargs)

    def _flat(self, arguments: dict[str, Any]) -> list[Any]:
        bound = self._bound(arguments)
        return self._function._flat(bound.args, bound.kwargs)

    @functools.cached_property
    def _flat_specs(self) -> list[Any]:
        return self._flat(self._arguments)

    @functools.cached_property
    def _has_unknown_rank(self) -> bool:
        return has_unknown_rank(self._arguments)

    @functools.cached_property
    def _trace(self) -> Trace:
        return next(self._function._traces_for(self._flat_specs))

    def _trace_every_rank(self) -> None:
        """For saving, which cannot trace later."""
        list(self._function._traces_for(self._flat_specs))

    @property
    def structured_input_signature(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional and the keyword arguments, with a `TensorSpec` for each tensor."""

        def named(name: str, value: Any) -> Any:
            is_spec = isinstance(value, TensorSpec)
            return TensorSpec.from_spec(value, value.name or name) if is_spec else value

        bound = self._bound({name: named(name, value) for name, value in self._arguments.items()})
        return bound.args, bound.kwargs

    @property
    def structured_outputs(self) -> Any:
        """What it returns, as tensors without data."""
        return self._trace.results

    @property
    def inputs(self) -> list[Any]:
        """The tensors among its arguments, without data."""
        return _tensors_in(self._trace.parameters)

    @property
    def outputs(self) -> list[Any]:
        """The tensors among `structured_outputs`."""
        return _tensors_in(self._trace.results)

    @property
    def output_shapes(self) -> Any:
        """In the structure of the results."""
        return nest.map_structure(lambda x: getattr(x, "shape", None), self._trace.results)

    @property
    def output_dtypes(self) -> Any:
        """In the structure of the results."""
        return nest.map_structure(lambda x: getattr(x, "dtype", None), self._trace.results)

    @property
    def graph(self) -> FunctionGraph:
        """The graph as it was traced."""
        return FunctionGraph(self.name, self.inputs, self.outputs, self._trace)

    def pretty_printed_signature(self, verbose: bool = True) -> str:
        """Its parameters and its result: a line for each, or unless `verbose` one for all."""
        types = {name: _type_text(value) for name, value in self._arguments.items()}
        result = _type_text(as_specs(self._trace.results))
        if not verbose:
            return f"({', '.join(f'{name}: {text}' for name, text in types.items())}) -> {result}"
        parameters = self._signature.parameters
        lines = [f"  {name} ({parameters[name].kind.name}): {text}" for name, text in types.items()]
        captures = "variables" if "_variable(" in self._trace.graph else "None"
        return "\n".join(
            [
                "Input Parameters:",
                *lines,
                "Output Type:",
                f"  {result}",
                "Captures:",
                f"  {captures}",
            ]
        )

    @property
    def function_type(self) -> str:
        """Its parameters and its result, as one line of text."""
        return self.pretty_printed_signature(verbose=False)

    def __str__(self) -> str:
        return f"ConcreteFunction {self.pretty_printed_signature()}"

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.pretty_printed_signature(verbose=False)}>"
