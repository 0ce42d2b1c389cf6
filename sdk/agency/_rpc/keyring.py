"""The tokens that a process is given, in `AGENCY_TOKEN` or a token file."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from agency import payloads, redaction
from agency._rpc.reloading import Reloading
from agency.errors import Refused
from agency.settings import ADMIN
from agency.v1 import access_pb2
from agency.v1.token_pb2 import Principal

ISSUED_PREFIX = "agency_"
ROLES = {
    "submit": access_pb2.ROLE_SUBMIT,
    "approve": access_pb2.ROLE_APPROVE,
    "agent": access_pb2.ROLE_AGENT,
    "admin": access_pb2.ROLE_ADMIN,
}
WILDCARD = re.compile(r"[*?]|\[.*\]")
_NAME = re.compile(r"\w[\w.@+-]*")
_NAME_BYTES = 64
_PATTERN = re.compile(r"[^\s,]{1,200}")
_MOST_PATTERNS = 500


@dataclass(frozen=True)
class Keyring:
    """`token` is what this process calls with. `fixed` has principals by their token's `digest`."""

    token: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    fixed: Mapping[str, Principal] = field(default_factory=dict)


Keys = Callable[[], Keyring]
"""Gives the keyring as it is now."""


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def only(token: str) -> Keys:
    keyring = Keyring(token, (token,) if token else ())
    return lambda: keyring


def from_file(path: Path) -> Keys:
    return Reloading([path], partial(_parse, str(path)))


def configured() -> Keys | None:
    if token := os.environ.get("AGENCY_TOKEN", "").strip():
        return only(checked_token(token, "AGENCY_TOKEN"))
    path = os.environ.get("AGENCY_TOKEN_FILE")
    return from_file(Path(path).expanduser()) if path else None


def checked_token(token: str, source: str) -> str:
    if not (token.isascii() and token.isprintable()):
        raise Refused(f"The token holds characters that no token has. Check {source}.")
    return token


def roles_named(words: Iterable[str]) -> list["access_pb2.Role.ValueType"]:
    try:
        return sorted({ROLES[word.strip().lower()] for word in words})
    except KeyError:
        # The word is not repeated: in a token file it may be a misplaced token.
        raise Refused(f"That is no role. Choose from {', '.join(ROLES)}.") from None


def role_names(principal: Principal) -> list[str]:
    return [access_pb2.Role.Name(role).removeprefix("ROLE_").lower() for role in principal.roles]


def is_glob(name: str) -> bool:
    return bool(WILDCARD.search(name))


def check_principal(principal: Principal) -> None:
    name, roles = principal.name, set(principal.roles)
    patterns = [*principal.agents, *principal.capabilities]
    if not roles or not roles <= set(ROLES.values()):
        raise Refused(f"A token needs a role. Choose from {', '.join(ROLES)}.")
    if not _NAME.fullmatch(name) or len(name.encode()) > _NAME_BYTES:
        raise Refused(
            f"A name has up to {_NAME_BYTES} bytes of letters, digits and . @ + - _. "
            "Give one such as ana@example.com."
        )
    if name == ADMIN and access_pb2.ROLE_ADMIN not in roles:
        raise Refused(f'The name "{ADMIN}" owns the admin\'s runs. Choose another.')
    if access_pb2.ROLE_AGENT in roles and not principal.agents:
        raise Refused("An agent token needs the names that it may register. List them (--names).")
    if patterns and access_pb2.ROLE_AGENT not in roles:
        raise Refused("Only an agent token has agent names. To name a person, use --name.")
    if len(patterns) > _MOST_PATTERNS or not all(map(_PATTERN.fullmatch, patterns)):
        raise Refused(
            f"A token lists up to {_MOST_PATTERNS} names of 1 to 200 characters, without spaces. "
            "Use a glob such as sales.*."
        )


def _parse(path: str, data: bytes) -> Keyring:
    secrets: list[str] = []
    fixed: dict[str, Principal] = {}
    tokens: list[str] = []
    text = data.decode() if data.isascii() else payloads.decode_text(data, path)
    for number, line in enumerate(text.splitlines(), 1):
        if not (words := re.sub(r"\s*,\s*", ",", line).split()) or words[0].startswith("#"):
            continue
        token = checked_token(words[0], f"line {number} of {path}")
        try:
            if len(words) > 1:
                fixed[digest(token)] = _principal(words[1:])
            else:
                secrets.append(token)
            if token in tokens and digest(token) in fixed:
                raise Refused("Its token is on an earlier line too. Give each line its own.")
        except Refused as error:
            raise Refused(f"Line {number} of {path} cannot be used. {error}") from None
        tokens.append(token)
        redaction.conceal(token)
    if not tokens:
        raise Refused(f"{path} holds no token. Write one on its first line.")
    return Keyring((secrets or tokens)[0], tuple(secrets), fixed)


def _principal(words: list[str]) -> Principal:
    if not 2 <= len(words) <= 4:
        raise Refused("Write TOKEN, or TOKEN ROLE NAME [AGENT,… [CAPABILITY,…]].")
    roles, name, agents, capabilities = [*words, "", ""][:4]
    principal = Principal(
        name=name,
        roles=roles_named(roles.split(",")),
        agents=filter(None, agents.split(",")),
        capabilities=filter(None, capabilities.split(",")),
    )
    check_principal(principal)
    return principal
