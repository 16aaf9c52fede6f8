"""The logger of `tf.get_logger()`, under TensorFlow 1's names."""

import logging as _logging
from logging import DEBUG as DEBUG
from logging import ERROR as ERROR
from logging import FATAL as FATAL
from logging import INFO as INFO
from logging import WARN as WARN

from tideflow._absent import explain_absent_names
from tideflow._utilities import get_logger

_logger = get_logger()
debug, info, error, fatal, log = (
    _logger.debug,
    _logger.info,
    _logger.error,
    _logger.fatal,
    _logger.log,
)
warn = warning = _logger.warning
get_verbosity = _logger.getEffectiveLevel


def set_verbosity(v: int | str) -> None:
    """At `INFO`, estimators and hooks show their progress."""
    if not _logger.hasHandlers():
        handler = _logging.StreamHandler()
        handler.setFormatter(_logging.Formatter(_logging.BASIC_FORMAT))
        _logger.addHandler(handler)
    _logger.setLevel(v)


explain_absent_names(__name__)
