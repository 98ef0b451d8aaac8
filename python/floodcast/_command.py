"""Runs a command, with Python's values as its arguments."""

import datetime
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np

from . import _native
from ._listener import Listener

Path = str | os.PathLike[str]
Day = str | datetime.date | np.datetime64

# `from` is a keyword of Python.
FLAGS = {"start": "from", "end": "to"}
# The values of these options can hold commas, so each is given on its own. Other lists are joined.
REPEATED = {"column", "compare", "gauge", "missing", "skip", "where"}

_lock = threading.Lock()
_running = 0


def text(value: object) -> str:
    if isinstance(value, datetime.date | np.datetime64):
        return str(value)[:10]
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def flags(name: str, value: object) -> list[str]:
    flag = "--" + FLAGS.get(name, name).replace("_", "-")
    if value is None or isinstance(value, bool | np.bool_):
        return [flag] if value else []
    if isinstance(value, Mapping):
        value = [f"{key}={text(item)}" for key, item in value.items()]
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not (texts := [text(item) for item in items]):
        raise ValueError(f"{name} is empty; leave it out to get its default")
    return [f"{flag}={each}" for each in (texts if name in REPEATED else [",".join(texts)])]


@contextmanager
def single_threaded_products() -> Iterator[None]:
    """Sets the tensor library's variables only while commands run, so that other programs do not inherit them."""
    global _running
    with _lock:
        _native.start_threads()
        if _running == 0:
            for name in _native.THREAD_VARIABLES:
                os.putenv(name, "1")
        _running += 1
    try:
        yield
    finally:
        with _lock:
            _running -= 1
            for name in _native.THREAD_VARIABLES if _running == 0 else []:
                os.putenv(name, os.environ[name]) if name in os.environ else os.unsetenv(name)


class Output(NamedTuple):
    printed: bytes
    notes: list[str]


def run(folder: Path, command: str, arguments: Sequence[object], options: Mapping[str, object]) -> Output:
    given = [flag for name, value in options.items() for flag in flags(name, value)]
    words = ["floodcast", f"-C={text(folder)}", *command.split(), *given, "--", *map(text, arguments)]
    with closing(Listener()) as listener, single_threaded_products():
        return Output(_native.run(words, listener), listener.notes)
