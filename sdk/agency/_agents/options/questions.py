"""How a team tells the planner that it reads questions itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agency.v1 import spec_pb2


@dataclass(frozen=True)
class Questions:
    """The questions that an agent takes whole, to answer or decline. See docs/planning.md.

    `sources` are the sorts of input that it reads. A question that has all the words of one of
    its `cues` goes to it, and with `fallback` so does one that has no other agent's cue.
    """

    sources: Sequence[Literal["table", "database", "document"]] = ("table", "database")
    cues: Sequence[str] = ()
    fallback: bool = False

    def spec(self) -> spec_pb2.Questions:
        sources, cues = ([v] if isinstance(v, str) else v for v in (self.sources, self.cues))
        return spec_pb2.Questions(sources=sources, cues=cues, fallback=self.fallback)
