"""The ticks of a cron expression in a time zone, in milliseconds."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from agency import payloads
from agency.errors import Refused

_EXAMPLE = 'Write minute, hour, day, month and weekday, as in "0 8 * * MON".'


def next_tick(cron: str, timezone: str, after_ms: int) -> int:
    """In the hour that a clock repeats, the library may first give a time that has passed."""
    for tick in _ticks(cron, timezone, after_ms, reverse=False):
        if tick > after_ms:
            return tick
    raise Refused(f'"{payloads.excerpt(cron, 80)}" names no day that exists. {_EXAMPLE}')


def latest_tick(cron: str, timezone: str, due_ms: int, now_ms: int) -> int:
    """The last tick that has come, given that `due_ms` is one."""
    ticks = _ticks(cron, timezone, now_ms + 1, reverse=True)
    return max(due_ms, next((tick for tick in ticks if tick <= now_ms), due_ms))


def _ticks(cron: str, timezone: str, from_ms: int, reverse: bool) -> Iterator[int]:
    from cronsim import CronSim, CronSimError

    start = datetime.fromtimestamp(from_ms / 1000, ZoneInfo(timezone or "UTC"))
    try:
        return (round(tick.timestamp()) * 1000 for tick in CronSim(cron, start, reverse))
    except (CronSimError, ValueError) as error:
        shown = payloads.excerpt(cron, 80)
        raise Refused(f'"{shown}" is no cron expression ({error}). {_EXAMPLE}') from None
