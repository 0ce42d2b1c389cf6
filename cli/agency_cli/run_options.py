"""The options that say how a run goes: its model, its budget and what it may reuse."""

import os
from dataclasses import asdict, dataclass, replace
from typing import Self, cast

from agency._client.home import Home
from agency._client.mesh import Submission
from agency._client.runs import Run
from agency._models.calling.choice import choose
from agency.errors import Refused
from agency.settings import load_settings
from agency.v1.executor_pb2 import RunFacts
from agency_cli.saved_launch import is_own


@dataclass(frozen=True)
class RunOptions:
    model: str | None = None
    model_url: str | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    dry_run: bool = False
    no_cache: bool = False

    @classmethod
    def of(cls, run: Run) -> Self:
        """What any client started the run with."""
        origin = run.message.origin
        return cls(
            origin.model or None,
            # Where this user's data goes is not for another submitter to say.
            origin.model_url if origin.model_url and is_own(run) else None,
            origin.budget.tokens or None,
            origin.budget.cost or None,
            run.message.dry_run,
            origin.no_cache,
        )

    def submission(self) -> Submission:
        """Refuses a model that cannot be used, before anything is uploaded."""
        for option, value in ("--model", self.model), ("--model-url", self.model_url):
            if value is not None and not value.strip():
                raise Refused(f"{option} is empty. Give it a value, or drop it.")
        if server := os.environ.get("AGENCY_SERVER") or Home().served_at():
            if self.model_url:
                raise Refused(
                    f"The mesh at {server} does not call a model server that a client names. "
                    "Add it under `models.servers` in that mesh's agency.yaml, start the mesh "
                    "again, and choose it with --model SERVER:NAME."
                )
        elif self.model or self.model_url:
            facts = RunFacts(model=self.model or "", model_url=self.model_url or "")
            if choose(load_settings(), "", "any", facts) is None:
                raise Refused("--model-url needs the model's name. Add --model openai:NAME.")
        return cast(Submission, asdict(self))

    def overridden(self, other: Self) -> Self:
        given = {k: v for k, v in asdict(other).items() if v is not None and v is not False}
        return replace(self, **given)
