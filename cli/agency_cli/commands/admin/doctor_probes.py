"""Asks the stores and model servers that the settings name whether they work."""

import os
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.util import find_spec

from agency import extras
from agency._client.home import Home
from agency._models.calling.choice import KEY_VARIABLES, Endpoint, choose
from agency.errors import Refused, suggest
from agency.redaction import without_credentials
from agency.settings import load_settings

Probe = tuple[str, Callable[[], Awaitable[str]]]
"""A name, and a call that says what it found or raises the cause and the fix."""


def stores() -> list[Probe]:
    probes = {"AGENCY_ETCD": _etcd, "AGENCY_DATABASE_URL": _journal, "AGENCY_STORE_URL": _objects}
    return [(name, probe) for name, probe in probes.items() if os.environ.get(name, "").strip()]


async def _etcd() -> str:
    from agency_services import stores

    await (await stores.registry_store()).close()
    return "etcd answers"


async def _journal() -> str:
    """It only connects: opening the journal would migrate it."""
    with extras.needs("cluster"):
        from agency_services.orchestrator.journal.postgres.database import JournalDatabase
    database = JournalDatabase(os.environ["AGENCY_DATABASE_URL"].strip())
    with database.typed_errors():
        (await database.connect()).terminate()
    return f"{database.name} answers"


async def _objects() -> str:
    from agency_services import stores

    await stores.object_store(Home())
    return "It can be read and written"


def models() -> list[Probe]:
    """One for each model in use: the default, the planner's, the judge's and any agent's own."""
    settings, endpoints = load_settings(), dict[Endpoint, None]()
    callers = [("", "any"), ("planner", ""), ("judge", "")]
    callers += [(name, "any") for name in settings.agents] + [("", role) for role in settings.roles]
    for name, role in callers:
        try:
            choice = choose(settings, name, role)
        except Refused as error:
            return [("model", partial(_refuse, error))]
        endpoints |= dict.fromkeys(choice.endpoints if choice else ())
    probes: list[Probe] = [("model", partial(_model, endpoint)) for endpoint in endpoints]
    return probes or [("model", _no_model)]


async def _refuse(error: Refused) -> str:
    raise error


async def _no_model() -> str:
    return "None is set, and the built-in teams need none. --model PROVIDER:NAME gives one"


async def _model(endpoint: Endpoint) -> str:
    """No prompt is sent, so it costs nothing."""
    if not find_spec("pydantic_ai"):  # importing it would use up the other probes' patience
        raise extras.missing("models", "pydantic_ai")
    if endpoint.url:
        return await _served(endpoint)
    if not endpoint.key:
        variable = KEY_VARIABLES[endpoint.provider][0]
        raise Refused(f"{endpoint.label} has no key. Export {variable}.")
    return f"{endpoint.label} has a key, which was not tried"


async def _served(endpoint: Endpoint) -> str:
    import httpx

    where, openai = without_credentials(endpoint.url), endpoint.format == "openai"
    headers = {"authorization": f"Bearer {endpoint.key}"} if endpoint.key and openai else {}
    try:
        async with httpx.AsyncClient() as client:
            response = await client.get(f"{endpoint.url}/models", headers=headers)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Refused(
            f"{endpoint.label} does not answer at {where} ({type(error).__name__}). "
            "Start its server, or correct the URL under `models` in agency.yaml."
        ) from None
    if openai and response.status_code in (401, 403):
        raise Refused(f"{where} refuses the key. Set `api_key` under `models.servers`.")
    if openai and response.status_code == 404 and not endpoint.url.endswith("/v1"):
        raise Refused(f"{where} serves no models. Such a URL usually ends in /v1.")
    try:
        names = [str(model["id"]) for model in response.json()["data"]]
    except (ValueError, KeyError, TypeError):
        return f"{where} answers, but does not say whether it has {endpoint.label}"
    # A server with one model, such as llama.cpp, answers to any name.
    if len(names) != 1 and not {endpoint.name, f"{endpoint.name}:latest"} & set(names):
        raise Refused(f'{where} has no model "{endpoint.name}". {suggest(endpoint.name, names)}')
    return f"{endpoint.label} answers at {where}"
