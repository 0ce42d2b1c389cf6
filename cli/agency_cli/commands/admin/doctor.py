"""`doctor`: what is wrong with this setup, and the fix. It contacts only what the settings name."""

import asyncio
import os
import platform
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from importlib import metadata

from agency import _system
from agency._agents.loading import installed_agents
from agency._client import downloads
from agency._client.home import Home
from agency._client.mesh import connect
from agency._contracts import limits
from agency.errors import AgencyError, Refused
from agency.redaction import without_secrets
from agency.settings import load_settings, settings_path
from agency_cli.commands.admin import doctor_damage, doctor_models, doctor_probes
from agency_cli.commands.admin.doctor_probes import Probe
from agency_cli.display import output
from agency_cli.display.output import ExitStatus
from agency_cli.saved_launch import uses_server

_PATIENCE = 10  # seconds for one probe
_LEAST_FREE = 200 * limits.MB
_DISTRIBUTION = "agency-mesh"
_EXTRAS = ("models", "databases", "documents", "feedback", "gateway", "cluster")


@dataclass(frozen=True)
class SetupCheck:
    """`detail` is what was found or, if it is not `ok`, the cause and the fix."""

    check: str
    ok: bool
    detail: str


async def doctor(try_model: bool = False) -> int:
    local: list[Probe] = [
        ("versions", _versions),
        ("extras", _extras),
        ("settings", _settings),
        ("home", _home),
        ("agents", _agents),
    ]
    findings = [await _examine(*probe) for probe in local]
    usable = all(finding.ok for finding in findings[2:4])
    remote = doctor_probes.stores()
    if usable or uses_server():
        remote.insert(0, ("mesh", _mesh))
    findings += await asyncio.gather(*(_examine(*probe) for probe in remote))
    if findings[2].ok:  # last, as loading a provider's library would use up the others' patience
        models = doctor_models.models(try_model)
        findings += await asyncio.gather(*(_examine(*probe, timed=False) for probe in models))
    if findings[3].ok and not uses_server():  # it reads everything, however long that takes
        findings.append(await _examine("stored data", _stored_data, timed=False))
    if output.as_json():
        output.write_json([asdict(finding) for finding in findings])
    else:
        rows = [
            ("ok" if f.ok else "FIX", f.check, output.one_line(f.detail, 600)) for f in findings
        ]
        output.write_lines(output.columns(rows))
    return ExitStatus.DONE if all(finding.ok for finding in findings) else ExitStatus.FAILED


async def _examine(
    check: str, probe: Callable[[], Awaitable[str]], timed: bool = True
) -> SetupCheck:
    try:
        async with asyncio.timeout(_PATIENCE if timed else None):
            return SetupCheck(check, True, await probe())
    except TimeoutError:
        problem = f"No answer within {_PATIENCE} s. Check its address, and that it is running."
    except AgencyError as error:
        problem = str(error)
    return SetupCheck(check, False, without_secrets(problem))


def _unmet(extra: str) -> tuple[list[str], list[str]]:
    """The libraries that are missing, and those of a wrong version."""
    from packaging.requirements import Requirement

    missing, wrong = [], []
    for wanted in map(Requirement, metadata.requires(_DISTRIBUTION) or ()):
        if wanted.marker.evaluate({"extra": extra}) if wanted.marker else not extra:
            try:
                found = metadata.version(wanted.name)
            except metadata.PackageNotFoundError:
                missing.append(wanted.name)
                continue
            if not wanted.specifier.contains(found, prereleases=True):
                wrong.append(f"{wanted.name} is {found}, not {wanted.specifier}")
    return missing, wrong


async def _versions() -> str:
    missing, wrong = _unmet("")
    if problems := [*(f"{name} is missing" for name in missing), *wrong]:
        raise Refused(f"{'; '.join(problems)}. In a clone of Agency, run: pip install .")
    return f"Agency {metadata.version(_DISTRIBUTION)} on Python {platform.python_version()}"


async def _extras() -> str:
    absent = []
    for extra in _EXTRAS:
        missing, wrong = _unmet(extra)
        if missing:
            absent.append(extra)
        elif wrong:
            raise Refused(
                f'{"; ".join(wrong)}. In a clone of Agency, run: pip install ".[{extra}]"'
            )
    present = ", ".join(extra for extra in _EXTRAS if extra not in absent) or "None"
    return present + f'. For the rest, pip install ".[{",".join(absent)}]"' * bool(absent)


async def _settings() -> str:
    from agency._models.calling.choice import ModelSettings
    from agency_kit.tools.http.policy import HttpSettings
    from agency_kit.tools.mail.addresses import Directory

    settings = load_settings()
    settings.require()
    settings.section("models", ModelSettings)
    settings.section("http", HttpSettings)
    settings.section("mail", Directory)
    settings.quota("")
    return str(settings_path() or "No agency.yaml here, so the defaults apply")


async def _home() -> str:
    home = Home()
    home.token()
    try:
        downloads.check_folder(home.path)
    except Refused:
        raise Refused(f"Cannot write to {home.path}. Set AGENCY_HOME to another folder.") from None
    if _system.others_may_read(token := home.path / "token"):
        raise Refused(f"Other users may read the admin token. Run: chmod 600 {token}")
    if (free := shutil.disk_usage(home.path).free) < _LEAST_FREE:
        raise Refused(f"The disk of {home.path} is nearly full. Free some, as with `agency gc`.")
    return f"{home.path}, with {free / limits.MB / 1024:,.1f} GB free"


async def _stored_data() -> str:
    return doctor_damage.examine(Home().path)


async def _agents() -> str:
    return f"{len(installed_agents())} are installed"


async def _mesh() -> str:
    async with connect(installed=False) as mesh:
        await mesh.runs(limit=1)
        if mesh.connection.hosted:
            return "Each command hosts its own, and the journal opens"
        live = {spec.name for replica in await mesh.replicas() for spec in replica.agents}
    address = os.environ.get("AGENCY_SERVER") or Home().served_at()
    if not live:
        raise Refused(f"{address} has no live agent. Start one with `agency serve executor`.")
    return f"{address} answers, with {len(live):,} live agents"
