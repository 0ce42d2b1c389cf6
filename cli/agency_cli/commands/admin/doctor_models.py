"""Checks the models that the settings name."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec

from agency import extras
from agency._models.calling.choice import Endpoint, ModelChoice, choose
from agency.errors import Refused, suggest
from agency.redaction import without_credentials
from agency.settings import load_settings
from agency_cli.commands.admin.doctor_probes import Probe


def models(trial: bool) -> list[Probe]:
    """One for each model in use: the default, the planner's, the judge's and any agent's own."""
    settings, endpoints = load_settings(), dict[Endpoint, ModelChoice]()
    callers = [("", "any"), ("planner", ""), ("judge", "")]
    callers += [(name, "any") for name in settings.agents] + [("", role) for role in settings.roles]
    for name, role in callers:
        try:
            choice = choose(settings, name, role)
        except Refused as error:
            return [("model", partial(_refuse, error))]
        for endpoint in choice.endpoints if choice else ():
            assert choice
            endpoints.setdefault(endpoint, replace(choice, endpoints=(endpoint,)))
    probes: list[Probe] = [("model", partial(_model, each, trial)) for each in endpoints.values()]
    return probes or [("model", _no_model)]


async def _refuse(error: Refused) -> str:
    raise error


async def _no_model() -> str:
    return "None is set, and the built-in teams need none. --model PROVIDER:NAME gives one"


async def _model(choice: ModelChoice, trial: bool) -> str:
    """Without a `trial` no prompt is sent, so it costs nothing."""
    from agency._models.calling.fitting import RequestFitter
    from agency._models.calling.messages import CallFailed

    (endpoint,) = choice.endpoints
    if not find_spec("pydantic_ai"):
        raise extras.missing("models", "pydantic_ai")
    if trial:
        from agency_cli.commands.admin.model_trial import try_model

        return await try_model(endpoint)
    if endpoint.url:
        return await _served(endpoint)
    try:
        client = (await RequestFitter.load(endpoint, choice.settings)).client
    except CallFailed as failure:
        raise Refused(f"{endpoint.label} {failure}") from None
    if client and (retired := client.model.profile.get("deprecation")):
        instead = retired.replacement or "a current one"
        raise Refused(f"Its provider is retiring {endpoint.label}. Use {instead}.")
    return f"{endpoint.label} is set up. `agency doctor --try-model` calls it"


async def _served(endpoint: Endpoint) -> str:
    import httpx

    where, openai = without_credentials(endpoint.url), endpoint.format == "openai"
    headers = {"authorization": f"Bearer {endpoint.key}"} if endpoint.key and openai else {}
    headers |= dict(endpoint.headers)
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
