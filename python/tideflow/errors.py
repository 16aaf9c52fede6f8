"""Tideflow's exceptions. Each is also the builtin that a Python program would catch."""

from typing import Any, ClassVar

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16


class OpError(Exception):
    """The base of them all. It takes a message, or TensorFlow's `(node_def, op, message)`."""

    error_code: ClassVar[int] = UNKNOWN

    def __init__(self, node_def: Any = None, op: Any = None, message: str | None = None) -> None:
        if message is None:
            node_def, message = None, node_def
        super().__init__(message)
        self.node_def = node_def
        self.op = op

    @property
    def message(self) -> str:
        """What went wrong."""
        return str(self)


class InvalidArgumentError(OpError, ValueError):
    """A value, a shape or an axis does not fit the call."""

    error_code = INVALID_ARGUMENT


class DTypeError(InvalidArgumentError, TypeError):
    """A type or a dtype is unsupported, or two dtypes differ."""


class InvalidIndexError(InvalidArgumentError, IndexError):
    """An index or a label lies outside its range."""


class NumericsError(InvalidArgumentError, FloatingPointError):
    """A check found a NaN or an infinity."""


class FailedPreconditionError(OpError, RuntimeError):
    """The call is not valid now, as on a spent tape."""

    error_code = FAILED_PRECONDITION


class TracingError(FailedPreconditionError, ValueError, TypeError):
    """A traced tensor has left its trace, or a compiled function keeps creating variables."""


class OperatorNotAllowedInGraphError(OpError, TypeError):
    """Python asked for the value of a tensor that is being traced."""


class NoNumpyValueError(OperatorNotAllowedInGraphError, AttributeError):
    """It asked with `numpy()`, a method that TensorFlow's traced tensors lack."""


class OutOfRangeError(OpError):
    """An iterator was asked for an element after its last."""

    error_code = OUT_OF_RANGE


class ResourceExhaustedError(OpError, MemoryError):
    """Memory cannot be had."""

    error_code = RESOURCE_EXHAUSTED


class FileError(OpError, OSError):
    """A file cannot be read or written."""


class NotFoundError(FileError, FileNotFoundError):
    """A file or folder does not exist."""

    error_code = NOT_FOUND


class AlreadyExistsError(FileError, FileExistsError):
    """`tf.io.gfile` was not allowed to overwrite a file."""

    error_code = ALREADY_EXISTS


class PermissionDeniedError(FileError, PermissionError):
    """`tf.io.gfile` may not use a file."""

    error_code = PERMISSION_DENIED


class DataLossError(FileError):
    """A file is cut, damaged or of another format."""

    error_code = DATA_LOSS


# Tideflow raises none of the rest. They are for programs that raise or catch them.


class AbortedError(OpError):
    """An operation was abandoned because of another."""

    error_code = ABORTED


class CancelledError(OpError):
    """An operation was called off."""

    error_code = CANCELLED


class DeadlineExceededError(OpError):
    """An operation took too long."""

    error_code = DEADLINE_EXCEEDED


class InternalError(OpError):
    """Something that cannot happen has."""

    error_code = INTERNAL


class UnauthenticatedError(OpError):
    """A request lacks credentials."""

    error_code = UNAUTHENTICATED


class UnavailableError(OpError):
    """A service cannot be reached now."""

    error_code = UNAVAILABLE


class UnimplementedError(OpError):
    """An operation does not cover this case."""

    error_code = UNIMPLEMENTED


class UnknownError(OpError):
    """An error of no other kind."""
