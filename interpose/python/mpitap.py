"""Regions, counters and pausing. Without the preloaded library each call does nothing."""

import contextlib
import ctypes
from typing import Any, Callable, Iterator

__all__ = [
    "count",
    "parameter",
    "pause",
    "paused",
    "region",
    "region_begin",
    "region_end",
    "resume",
]

_process = ctypes.PyDLL(None)


def _find(name: str, *parameters: Any) -> Callable[..., None]:
    if not hasattr(_process, name):
        return lambda *_: None
    return ctypes.PYFUNCTYPE(None, *parameters)((name, _process))


_region_begin = _find("mpitap_region_begin", ctypes.c_char_p)
_region_end = _find("mpitap_region_end", ctypes.c_char_p)
_count = _find("mpitap_count", ctypes.c_char_p, ctypes.c_double)
_parameter = _find("mpitap_parameter", ctypes.c_char_p, ctypes.c_double)
_pause = _find("mpitap_pause")
_resume = _find("mpitap_resume")


def _encoded(name: object) -> bytes:
    return str(name).encode(errors="backslashreplace")


def region_begin(name: str) -> None:
    """Begin a region of this thread."""
    _region_begin(_encoded(name))


def region_end(name: str) -> None:
    """End this thread's innermost region."""
    _region_end(_encoded(name))


def count(name: str, amount: float) -> None:
    """Add to a counter of the innermost region."""
    _count(_encoded(name), amount)


def parameter(name: str, value: float) -> None:
    """Describe this instance of the innermost region."""
    _parameter(_encoded(name), value)


def pause() -> None:
    """Pause this rank. Pauses nest."""
    _pause()


def resume() -> None:
    """Undo one pause."""
    _resume()


@contextlib.contextmanager
def region(name: str) -> Iterator[None]:
    """Time a with block or, as a decorator, a function."""
    region_begin(name)
    try:
        yield
    finally:
        region_end(name)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """Leave a with block or a function out of the trace."""
    pause()
    try:
        yield
    finally:
        resume()
