"""Tideflow's exceptions. Each is also the builtin that a Python program would catch."""


class OpError(Exception):
    """The base of them all."""

    @property
    def message(self) -> str:
        return str(self)


class InvalidArgumentError(OpError, ValueError):
    """A value, a shape or an axis does not fit the call."""


class DTypeError(InvalidArgumentError, TypeError):
    """A type or a dtype is unsupported, or two dtypes differ."""


class InvalidIndexError(InvalidArgumentError, IndexError):
    """An index or a label lies outside its range."""


class NumericsError(InvalidArgumentError, FloatingPointError):
    """A check found a NaN or an infinity."""


class FailedPreconditionError(OpError, RuntimeError):
    """The call is not valid now, as on a spent tape."""


class OperatorNotAllowedInGraphError(OpError, TypeError):
    """Python asked for the value of a tensor that is being traced."""


class OutOfRangeError(OpError):
    """An iterator was asked for an element after its last."""


class ResourceExhaustedError(OpError, MemoryError):
    """Memory cannot be had."""


class FileError(OpError, OSError):
    """A file cannot be read or written."""


class NotFoundError(FileError, FileNotFoundError):
    """A file or folder does not exist."""


class DataLossError(FileError):
    """A file is cut, damaged or of another format."""
