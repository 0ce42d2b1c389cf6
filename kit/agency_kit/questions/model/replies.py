"""What a model is asked to reply."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from agency_kit.metrics.query import Query


class _Reply(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Claim(_Reply):
    text: str
    part: Literal["metric", "split", "filter", "period", "operator", "wording", "context"]
    name: str = ""


class Proposal(_Reply):
    verdict: Literal["query", "sql", "decline"]
    query: Query | None = None
    words: list[Claim] = []
    reading: str = ""
    columns: list[str] = []
    reason: str = ""


class Written(_Reply):
    sql: str
    words: list[Claim] = []
