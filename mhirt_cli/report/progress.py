"""Progress while sampling: a bar in a terminal, a line now and then in a log."""

import time
from collections.abc import Callable
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_SECONDS_BETWEEN_LINES = 30
_SECONDS_TO_MEASURE = 2
_LONG_SECONDS = 180


class ProgressDisplay:
    def __init__(self, console: Console, advice: Callable[[], str | None]) -> None:
        """`advice` is asked once, if the run looks like being a long one."""
        self._console = console
        self._advice: Callable[[], str | None] | None = advice
        self._bar = Progress(
            TimeElapsedColumn(),
            BarColumn(bar_width=20),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._task = self._bar.add_task("compiling", total=None)
        self._done, self._total, self._status, self._firm = 0, 0, "", False
        self._first: tuple[float, int] | None = None
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES / 3

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def expect(self, iterations: int, status: str, firm: bool) -> None:
        self._total, self._status, self._firm = iterations, status, firm

    def skip(self, iterations: int) -> None:
        self._done += iterations

    def tell(self, note: str) -> None:
        self._console.print(note)

    def advance(self, iterations: int) -> None:
        now = time.monotonic()
        self._done += iterations
        self._first = self._first or (now, self._done)
        text = self._status
        elapsed, done = now - self._first[0], self._done - self._first[1]
        if elapsed > _SECONDS_TO_MEASURE and done:
            seconds = (self._total - self._done) * elapsed / done
            if self._advice and elapsed + seconds > _LONG_SECONDS:
                advice, self._advice = self._advice(), None
                if advice:
                    self.tell(advice)
            left = duration(seconds)
            text += f"; {'about' if self._firm else 'at least'} {left} left"
        self._bar.update(self._task, total=self._total, completed=self._done, description=text)
        if not self._console.is_terminal and now >= self._next_line:
            self._console.print(f"{self._done:,} iterations over all chains: {text}")
            self._next_line = now + _SECONDS_BETWEEN_LINES


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
