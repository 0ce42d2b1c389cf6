"""Every version of the agents' prompts that the mesh has seen, and which ones are pinned."""

from collections.abc import Iterable, Mapping

from agency.errors import NotFound, suggest
from agency.v1.orchestrator_pb2 import PromptRecord
from agency.v1.spec_pb2 import AgentSpec, Prompt
from agency_services.orchestrator.driver.owned_runs import now_ms
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.orchestrator.journal.records import EVERYONE, Records


class PromptVersions:
    def __init__(self, journal: Journal) -> None:
        self._versions, self._pins = Records(journal, "prompts"), Records(journal, "pins")
        self._noted: set[str] = set()

    async def note(self, specs: Iterable[AgentSpec]) -> None:
        for spec in specs:
            if spec.prompt.version and (key := _key(spec.name, spec.prompt)) not in self._noted:
                dated = Prompt(at_ms=now_ms())
                dated.MergeFrom(spec.prompt)
                await self._versions.put(EVERYONE, key, dated.SerializeToString(), replace=False)
                self._noted.add(key)

    async def versions(self, agent_name: str, live: Iterable[AgentSpec]) -> list[PromptRecord]:
        await self.note(specs := list(live))
        current, pins = {_key(s.name, s.prompt) for s in specs}, await self._pins.all(EVERYONE)
        records = [
            PromptRecord(
                agent_name=(name := key.partition("/")[0]),
                prompt=(prompt := Prompt.FromString(value)),
                pinned=pins.get(name) == prompt.version.encode(),
                live=key in current,
            )
            for key, value in (await self._versions.all(EVERYONE)).items()
        ]
        names = {record.agent_name for record in records}
        if agent_name and agent_name not in names:
            raise NotFound(f'No agent "{agent_name}" has a prompt. {suggest(agent_name, names)}')
        wanted = (record for record in records if agent_name in ("", record.agent_name))
        return sorted(wanted, key=lambda record: record.agent_name)

    async def pin(self, agent_name: str, version: str) -> None:
        if version:
            prompt = await self._find(agent_name, version)
            await self._pins.put(EVERYONE, agent_name, prompt.version.encode())
        else:
            await self._pins.delete(EVERYONE, agent_name)

    async def chosen(
        self, specs: Iterable[AgentSpec], asked: Mapping[str, str]
    ) -> dict[str, Prompt]:
        """The prompts that a new run uses in place of its agents' own."""
        prompted = {spec.name: spec for spec in specs if spec.prompt.version}
        for name in asked.keys() - prompted.keys():
            raise NotFound(f'The plan has no prompted agent "{name}". {suggest(name, prompted)}')
        if not prompted:
            return {}
        await self.note(prompted.values())
        pins = {name: pin.decode() for name, pin in (await self._pins.all(EVERYONE)).items()}
        versions = pins | dict(asked)
        return {
            name: await self._find(name, versions[name]) for name in prompted if name in versions
        }

    async def _find(self, agent_name: str, prefix: str) -> Prompt:
        known = [record.prompt for record in await self.versions(agent_name, ())]
        if len(found := [prompt for prompt in known if prompt.version.startswith(prefix)]) != 1:
            hint = suggest(prefix, (prompt.version for prompt in known))
            raise NotFound(f'{agent_name} has no one prompt version "{prefix}". {hint}')
        return found[0]


def _key(agent_name: str, prompt: Prompt) -> str:
    return f"{agent_name}/{prompt.version}"
