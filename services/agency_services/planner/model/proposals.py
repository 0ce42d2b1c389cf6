"""The form of a model's plan."""

from typing import Any, Literal

from pydantic import BaseModel

from agency._client.plan_files import TaskEntry
from agency.v1.plan_pb2 import PlanTask


class Answer(BaseModel):
    part: int
    status: Literal["done", "context", "missing"]
    tasks: list[str] = []
    needs: str = ""


class ProposedTask(BaseModel):
    id: str
    capability: str
    params: dict[str, Any] = {}
    inputs: dict[str, str | list[str]] = {}
    for_each: dict[str, str] = {}
    when: dict[str, Any] = {}
    after: list[str] = []
    review: str = ""
    approval: bool = False
    on_failure: Literal["abort", "skip", "replan", "ask"] = "abort"

    def message(self) -> PlanTask:
        return TaskEntry(**self.model_dump()).message()


class Proposal(BaseModel):
    parts: list[Answer]
    tasks: list[ProposedTask] = []

    @property
    def missing(self) -> list[Answer]:
        return [answer for answer in self.parts if answer.status == "missing"]
