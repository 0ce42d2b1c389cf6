"""Demands on an output beyond its schema, which the verifier checks."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from agency import payloads
from agency.v1 import spec_pb2


@dataclass(frozen=True)
class Rule:
    """A demand on the output, one `field` of it, or a delivered text `file`.

    The description is the feedback that an author gets for breaking it. `matches` and `forbids`
    are regular expressions; the lengths count characters or items. A rule with none of these is
    for the judge model.
    """

    description: str
    _: KW_ONLY
    field: str | None = None
    file: str | None = None
    min_length: int | None = None
    max_length: int | None = None
    matches: str | None = None
    forbids: str | None = None
    schema: dict[str, Any] | None = None

    def spec(self) -> spec_pb2.Rule:
        keywords = {
            "minLength": self.min_length,
            "minItems": self.min_length,
            "maxLength": self.max_length,
            "maxItems": self.max_length,
            "pattern": self.matches,
            "not": self.forbids and {"type": "string", "pattern": self.forbids},
        }
        schema = {key: value for key, value in keywords.items() if value is not None}
        schema |= self.schema or {}
        rule = spec_pb2.Rule(
            description=self.description,
            schema=payloads.dumps(schema) if schema else b"",
        )
        if self.file:
            rule.file = self.file
        elif self.field:
            rule.field = self.field
        return rule
