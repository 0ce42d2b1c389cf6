"""JSON in data parts. A2A holds every number as a double, which must not change a value."""

from typing import Any

from a2a.types.a2a_pb2 import Part
from google.protobuf.json_format import MessageToDict, ParseDict

from agency import payloads
from agency.errors import Refused

_EXACT = 2**53
_DEEPEST = 20  # protobuf reads 100 levels, and takes three for each of JSON's


def output_part(data: bytes) -> Part:
    value = payloads.loads(data)
    return Part(text=value, media_type="text/plain") if isinstance(value, str) else json_part(data)


def json_part(data: bytes) -> Part:
    """A data part, or JSON text where that would not be exact."""
    part, value = Part(media_type="application/json"), payloads.loads(data)
    if _fits(value, _DEEPEST):
        ParseDict(value, part.data)
    else:
        part.text = data.decode()
    return part


def _fits(value: Any, depth: int) -> bool:
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_fits(member, depth - 1) for member in members)
    return not isinstance(value, int) or abs(value) < _EXACT


def data_of(part: Part) -> Any:
    try:
        return _restored(MessageToDict(part.data))
    except ValueError:
        raise Refused("A data part holds NaN or infinity. Send finite numbers.") from None


def _restored(value: Any) -> Any:
    """With whole numbers as integers, and with keys in order, as protobuf keeps none."""
    if isinstance(value, dict):
        return {key: _restored(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [_restored(member) for member in value]
    if isinstance(value, int | float) and abs(value) >= _EXACT:
        raise Refused(
            f"A data part cannot hold a number as large as {value:.3g} exactly. "
            "Send that parameter as a string."
        )
    return int(value) if isinstance(value, float) and value.is_integer() else value
