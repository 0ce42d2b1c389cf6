"""Runs users' blocking code on daemon threads, so one that hangs cannot keep a process alive."""

import asyncio
import contextvars
import inspect
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

R = TypeVar("R")

_idle: list[SimpleQueue[Callable[[], None]]] = []
_MOST_IDLE = 64


async def in_thread(call: Callable[[], R]) -> R:
    """A thread cannot be stopped, so this outlasts a cancellation and gives the call's outcome.

    Whatever the caller holds, such as a slot or a quota, is thus held for as long as the thread
    runs. A second cancellation abandons it.
    """
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    outcome: list[tuple[Any, BaseException | None]] = []
    ended = asyncio.Event()

    def job() -> None:
        try:
            outcome.append((context.run(call), None))
        except BaseException as error:
            outcome.append((None, error))
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(ended.set)

    try:
        jobs = _idle.pop()
    except IndexError:
        jobs = SimpleQueue()
        threading.Thread(target=_work, args=(jobs,), name="agency-agent", daemon=True).start()
    jobs.put(job)
    try:
        await ended.wait()
    except asyncio.CancelledError:
        await ended.wait()
    result, error = outcome[0]
    if error is not None:
        raise error
    return result  # type: ignore[no-any-return]


async def call_either(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Awaits an async function, and runs any other on a thread."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    result = await in_thread(lambda: function(*args, **kwargs))
    # A lambda or a plain decorator may hide that it is async.
    return await result if inspect.iscoroutine(result) else result


def _work(jobs: SimpleQueue[Callable[[], None]]) -> None:
    while True:
        jobs.get()()
        if len(_idle) >= _MOST_IDLE:
            return
        _idle.append(jobs)
