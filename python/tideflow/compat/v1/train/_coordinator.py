"""Stopping Python's threads together."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterable, Iterator

from tideflow.errors import OutOfRangeError


class Coordinator:
    """Lets any thread ask all to stop, and hands the first error to the one that joins them."""

    def __init__(self) -> None:
        self._stop = threading.Event()
        self._errors: list[BaseException] = []

    def request_stop(self, ex: BaseException | None = None) -> None:
        """The end of an iterator is no error."""
        if ex is not None and not isinstance(ex, OutOfRangeError):
            self._errors.append(ex)
        self._stop.set()

    def should_stop(self) -> bool:
        return self._stop.is_set()

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        return self._stop.wait(timeout)

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.request_stop(error)

    def join(self, threads: Iterable[threading.Thread] = ()) -> None:
        for thread in threads:
            thread.join()
        if self._errors:
            raise self._errors[0]
