"""Shows what a command reports: progress as bars, notes in the log, and warnings as Python's warnings."""

from __future__ import annotations

import logging
import warnings
from typing import NoReturn

from tqdm import tqdm

LOG = logging.getLogger("floodcast")
BAR_DELAY_SECONDS = 1


class FloodcastWarning(UserWarning):
    """The work went on, but its data or its result needs a look."""


class Listener:
    def __init__(self) -> None:
        self.bars: dict[int, tqdm[NoReturn]] = {}
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def start_task(self, task: int, label: str, position: int, length: int) -> None:
        self.bars[task] = tqdm(desc=label, initial=position, total=length, leave=False, delay=BAR_DELAY_SECONDS)

    def update_task(self, task: int, position: int, detail: str) -> None:
        bar = self.bars[task]
        bar.set_postfix_str(detail, refresh=False)
        bar.update(position - bar.n)

    def end_task(self, task: int) -> None:
        self.bars.pop(task).close()

    def note(self, text: str) -> None:
        self.notes.append(text)
        LOG.info("%s", text)

    def warning(self, text: str) -> None:
        # They are given at the end, because a filter that raises them would stop the work halfway.
        self.warnings.append(text)

    def close(self) -> None:
        for bar in self.bars.values():
            bar.close()
        for text in self.warnings:
            # Without a registry, Python does not hide a warning that it has shown before.
            warnings.warn_explicit(text, FloodcastWarning, "floodcast", 0)
