"""A row of the table, and how it is timed."""

import statistics
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_ROUNDS = 15
_ENOUGH_SECONDS = 0.5


class Clock:
    """`with clock():` marks the part of the work that counts."""

    seconds: float

    @contextmanager
    def __call__(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds = time.perf_counter() - began


@dataclass(frozen=True)
class Case:
    """`work` takes a clock and a size in `unit`s, and asserts its result."""

    feature: str
    interface: str
    usual: int
    unit: str
    work: Callable[[Clock, int], Awaitable[None]]
    lacks: str = ""

    async def seconds(self, size: int) -> float:
        """The median of fifteen rounds, or of as many as fit in half a second."""
        clock, times, until = Clock(), list[float](), time.monotonic() + _ENOUGH_SECONDS
        while len(times) < _ROUNDS and time.monotonic() < until:
            await self.work(clock, size)
            times.append(clock.seconds)
        return statistics.median_low(times)

    async def row(self) -> str:
        cells = [self.feature, self.interface, f"{self.usual:,} {self.unit}"]
        if self.lacks:
            cells += [f"**not run**: {self.lacks}", "", ""]
        else:
            await self.work(Clock(), max(1, self.usual // 10))  # loads what the work needs
            usual, large = await self.seconds(self.usual), await self.seconds(10 * self.usual)
            cells += [f"{1000 * usual:,.1f}", f"{1000 * large:,.1f}", f"{large / usual:.1f}×"]
        return f"| {' | '.join(cells)} |"
