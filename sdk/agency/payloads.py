"""JSON, YAML and text as they enter and leave the mesh."""

import gc
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import filterfalse, islice
from typing import TYPE_CHECKING, Any

from pydantic_core import from_json, to_json

from agency._contracts import limits
from agency.errors import Refused

if TYPE_CHECKING:
    from pydantic import ValidationError

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_LATIN = ["cp1252", "cp1250", "cp1254"]
_CJK = ["gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"]
_CODE_PAGES = [*_LATIN, *_CJK, "cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp874"]
# The detector's confidence is small for a few words, and under these it is only noise.
_SURE, _POSSIBLE = 0.04, 0.015
_MOST_PHRASES = 5000
_OBJECT_ID = re.compile(rb"sha256:[0-9a-f]{64}")


def dumps(value: object) -> bytes:
    """Compact JSON. NaN is written as such, never as null, so that `loads` refuses it."""
    return to_json(value, inf_nan_mode="constants")


def loads(data: bytes | str) -> Any:
    """Raises ValueError for bad JSON, a non-finite number or nesting past 200 levels."""
    return from_json(data, allow_inf_nan=False)


def join_array(items: Iterable[bytes]) -> bytes:
    return b"[" + b",".join(items) + b"]"


def join_object(members: Iterable[tuple[str, bytes]]) -> bytes:
    return b"{" + b",".join([to_json(name) + b":" + value for name, value in members]) + b"}"


def select(value: Any, path: Sequence[str]) -> Any:
    """The part of a JSON value at a path of keys and indexes, or None if there is none."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def named_objects(data: bytes) -> set[str]:
    """The workspace objects that a payload refers to."""
    return {found.decode() for found in _OBJECT_ID.findall(data)}


def excerpt(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[:most]}… ({len(text):,} characters)"


def decode_text(data: bytes, name: str) -> str:
    likely = encodings_of(data)
    if len(likely) > 1:
        raise Refused(f"The encoding of {name} is unclear. Save it as UTF-8 and try again.")
    try:
        return data.decode(likely[0])
    except UnicodeError:
        raise Refused(f"{name} mixes text encodings. Save it as UTF-8 and try again.") from None
    except LookupError:
        raise Refused(f"{name} is not a text file. Save it as UTF-8 text and try again.") from None


def encodings_of(data: bytes) -> list[str]:
    """One encoding if it is clear, those it may be if not, and none for data that is not text."""
    import chardet

    allowed = _UNICODE + _CODE_PAGES
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=allowed)["encoding"]
    if not found or found.lower().startswith(("utf", "ascii")):
        return [found.lower()] if found else []
    # Among digits and English, a few words of another alphabet would be outvoted.
    phrases = unusual_phrases(data)
    # So would they by a column of dates, so phrases that differ only in digits count once.
    varied = {phrase.translate(None, b"0123456789"): phrase for phrase in phrases}
    likely = _code_pages(b" ".join(varied.values()) + b"\n")
    # UTF-8 with some stray bytes must fail as such: a code page would garble all the rest.
    valid = sum("\ufffd" not in phrase.decode(errors="replace") for phrase in phrases)
    return ["utf-8"] if 2 * valid > len(phrases) or (valid and likely == ["cp1252"]) else likely


def _code_pages(sample: bytes) -> list[str]:
    import chardet

    readings: dict[str, tuple[str, float]] = {}
    for each in chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=_CODE_PAGES, compat_names=False
    ):
        with suppress(LookupError, UnicodeError):
            encoding = (each["encoding"] or "").lower()
            readings.setdefault(sample.decode(encoding), (encoding, each["confidence"]))
    ranked = list(readings.values())
    best, second, *_ = [confidence for _, confidence in ranked] + [0, 0]
    if best >= max(_SURE, 2 * second):
        return [ranked[0][0]]
    # Accents stand among plain letters, and another alphabet makes whole words.
    words = [w for w in re.findall(rb"[A-Za-z\x80-\x9f\xa1-\xff]{2,}", sample) if not w.isascii()]
    if 2 * sum(min(word) > 127 for word in words) > len(words):
        return [encoding for encoding, _ in ranked if encoding not in _LATIN[1:]]
    western = readings.get(sample.decode("cp1252", "replace"), ("", 0))[1]
    rivals = [e for e, c in ranked if e in _LATIN + _CJK and c > max(_POSSIBLE, 2 * western)]
    return [*rivals[:4], "cp1252"]


def unusual_phrases(data: bytes) -> list[bytes]:
    """The first distinct cells or clauses that are not ASCII."""
    phrases = (found[0] for found in re.finditer(rb'[^,;"\t\r\n]+', data))
    return list(dict.fromkeys(islice(filterfalse(bytes.isascii, phrases), _MOST_PHRASES)))


def load_yaml(text: str | bytes, name: str) -> Any:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        with _uncollected():
            _check_yaml(yaml.parse(text, loader), name)
            return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise Refused(f"{name} is not valid YAML{where}: {problem}. Correct it.") from None


@contextmanager
def _uncollected() -> Iterator[None]:
    """Parsing makes no cycles, but so many objects that looking for some would double its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _check_yaml(events: Iterable[Any], name: str) -> None:
    """Measures it as its aliases would expand, and finds keys that would hide each other."""
    import yaml

    nodes = 0
    anchored: dict[str, int] = {}
    opened: list[tuple[str, int, list[str | None] | None]] = []  # anchor, start, a mapping's parts
    for event in events:
        if opened and (parts := opened[-1][2]) is not None and isinstance(event, yaml.NodeEvent):
            parts.append(getattr(event, "value", None))
        nodes += anchored.get(event.anchor or "", 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            mapping = isinstance(event, yaml.MappingStartEvent)
            opened.append((event.anchor or "", nodes, [] if mapping else None))
            anchored[event.anchor or ""] = limits.YAML_NODES  # an alias of its own ancestor
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, parts = opened.pop()
            for key, times in Counter((parts or [])[::2]).most_common(1):
                if key is not None and times > 1:
                    line = event.start_mark.line if event.start_mark else 0
                    raise Refused(f'{name} has "{key}" twice before line {line + 1}. Keep one.')
            anchored[anchor] = nodes - before
        if len(opened) > limits.NESTING:
            raise Refused(f"{name} nests past the limit of {limits.NESTING} levels. Flatten it.")
        if nodes > limits.YAML_NODES:
            raise Refused(
                f"{name} is past the limit of {limits.YAML_NODES:,} values. "
                "Pass bulk data as an input file."
            )


def describe_invalid(error: "ValidationError", most: int = 5) -> str:
    """Pydantic's findings on one line, without the offending values."""
    found = error.errors(include_input=False, include_url=False)
    lines = [
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
        for problem in found[:most]
    ]
    return "; ".join(lines) + (f"; and {len(found) - most} more" if len(found) > most else "")
