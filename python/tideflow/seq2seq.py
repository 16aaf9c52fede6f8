"""Attention, decoders, beam search and the sequence loss.

Helpers and decoders describe one decoding and hold its tensors, so make them where you decode.
The weights are in the layers that they are given.
"""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import KW_ONLY, InitVar, dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, overload, runtime_checkable

from tideflow._core import Layer, Tensor
from tideflow._core import seq2seq as _native
from tideflow._core.seq2seq import *

if TYPE_CHECKING:
    from collections.abc import Iterable

    from tideflow.types import TensorLike


class AttentionWrapperState(dict[str, Any]):
    """The state of an `AttentionWrapper`: a dict whose entries can also be read as attributes."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        advice = " See `outputs.alignments`." if name == "alignment_history" else ""
        raise AttributeError(f"the state has {', '.join(self)}, but no `{name}`.{advice}")

    def clone(self, **changes: Any) -> Self:
        """A copy with some entries replaced."""
        for name in changes:
            getattr(self, name)
        return self._make({**self, **changes}.items())

    @classmethod
    def _make(cls, entries: Iterable[tuple[str, Any]]) -> Self:
        return cls(entries)


@runtime_checkable
class Helper(Protocol):
    """Says what a `BasicDecoder` feeds to its cell. Subclass this, or a stock helper.

    `sample` and `next_inputs` run inside the loop, so whatever changes between steps belongs in the
    inputs or the state. `time` is an int32 scalar, and `outputs` have passed the output layer.
    """

    @abstractmethod
    def initialize(self) -> tuple[Any, Any]:
        """`(finished, inputs)` for the first step. None as the inputs selects `known_inputs`."""

    @abstractmethod
    def sample(self, time: Tensor, outputs: Tensor, state: Any) -> Tensor:
        """What this step decides on, [batch, ...]."""

    @abstractmethod
    def next_inputs(
        self, time: Tensor, outputs: Tensor, state: Any, sample_ids: Tensor
    ) -> tuple[Any, Any, Any]:
        """`(finished, inputs, state)` for the next step. A row that has finished stays so."""

    def known_inputs(self) -> Any:
        """The inputs [time, batch, ...] of all steps, if they are known. Each then gets a step."""
        return None


Sampler = Helper
TrainingSampler = _native.TrainingHelper
GreedyEmbeddingSampler = _native.GreedyEmbeddingHelper
SampleEmbeddingSampler = _native.SampleEmbeddingHelper


@dataclass(frozen=True, eq=False)
class BasicDecoder:
    """Steps `cell` on what `helper` feeds it. `output_layer` maps its outputs to logits."""

    cell: Layer
    helper: Helper | None = None
    initial_state: Any = None
    output_layer: Layer | None = None
    _: KW_ONLY
    #: TensorFlow Addons' name for `helper`.
    sampler: InitVar[Helper | None] = None

    def __post_init__(self, sampler: Helper | None) -> None:
        if (self.helper is None) == (sampler is None):
            raise TypeError("BasicDecoder takes either `helper` or `sampler`.")
        if isinstance(self.initial_state, Layer):
            raise TypeError("BasicDecoder got a layer as `initial_state`. Write `output_layer=`.")
        if sampler is not None:
            object.__setattr__(self, "helper", sampler)


@dataclass(frozen=True, eq=False)
class BeamSearchDecoder:
    """Keeps the `beam_width` best sequences of each row at each step.

    `initial_state` has a row for each start token, or is None: tile nothing. A sequence's score is
    its log probability divided by `((5 + length) / 6) ** length_penalty_weight`.
    """

    cell: Layer
    embedding: Any
    start_tokens: TensorLike
    end_token: TensorLike
    initial_state: Any
    beam_width: int
    output_layer: Layer | None = None
    length_penalty_weight: float = 0.0


class BasicDecoderOutput(NamedTuple):
    #: [batch, steps, ...]: the logits.
    rnn_output: Tensor
    #: [batch, steps].
    sample_id: Tensor
    #: [batch, steps, memory time]; None without attention, and a list with several.
    alignments: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    #: [batch, steps, beam], best first, and padded with end tokens.
    predicted_ids: Tensor
    #: Both [batch, beam].
    scores: Tensor
    log_probs: Tensor
    #: [batch, steps, beam, memory time]; None without attention, and a list with several.
    alignments: Any


@overload
def dynamic_decode(
    decoder: BasicDecoder,
    output_time_major: bool = ...,
    impute_finished: bool = ...,
    maximum_iterations: TensorLike | None = ...,
    *,
    parallel_iterations: int = ...,
    swap_memory: bool = ...,
    training: bool | None = ...,
) -> tuple[BasicDecoderOutput, Any, Tensor]: ...
@overload
def dynamic_decode(
    decoder: BeamSearchDecoder,
    output_time_major: bool = ...,
    impute_finished: bool = ...,
    maximum_iterations: TensorLike | None = ...,
    *,
    parallel_iterations: int = ...,
    swap_memory: bool = ...,
    training: bool | None = ...,
) -> tuple[FinalBeamSearchDecoderOutput, Any, Tensor]: ...
def dynamic_decode(
    decoder: BasicDecoder | BeamSearchDecoder,
    output_time_major: bool = False,
    impute_finished: bool = True,
    maximum_iterations: TensorLike | None = None,
    *,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    training: bool | None = None,
) -> tuple[Any, Any, Tensor]:
    """Runs a decoder in one loop, and returns `(outputs, final state, lengths)`.

    Teacher forcing takes a step for each input. Any other decoding stops once all rows have
    finished, or after `maximum_iterations`. A length counts the end token. With `impute_finished`
    a row that has finished keeps its state, and has zeros for its later outputs.
    `parallel_iterations` and `swap_memory` are performance hints, and have no effect.
    """
    options = maximum_iterations, impute_finished, output_time_major, training
    if isinstance(decoder, BasicDecoder):
        *outputs, state, lengths = _native._decode(decoder, *options)
        return BasicDecoderOutput(*outputs), state, lengths
    if isinstance(decoder, BeamSearchDecoder):
        *outputs, state, lengths = _native._search(decoder, *options)
        return FinalBeamSearchDecoderOutput(*outputs), state, lengths
    raise TypeError(f"expected a BasicDecoder or a BeamSearchDecoder, but got {decoder!r}.")
