"""Who is calling, by their token."""

import hashlib
import hmac
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import lru_cache

from agency._rpc import keyring
from agency._rpc.keyring import ISSUED_PREFIX, Keys
from agency.errors import NotAllowed, Refused, Unauthenticated
from agency.settings import ADMIN
from agency.v1 import access_pb2
from agency.v1.access_pb2 import ROLE_ADMIN, ROLE_APPROVE, ROLE_ATTEMPT
from agency.v1.token_pb2 import Principal
from agency_services.shared.lookup_cache import LookupCache

# Past its timeout an attempt may have waited for a slot, and has a day to report a late result.
_ATTEMPT_GRACE_SECONDS = 2 * 24 * 3600
_ATTEMPT, _ADMIN = frozenset([ROLE_ATTEMPT]), frozenset([ROLE_ADMIN])


@dataclass(frozen=True, slots=True)
class Caller:
    """`name` owns what the caller makes; an attempt has its run's submitter's name."""

    name: str
    roles: Collection["access_pb2.Role.ValueType"]
    token: str = field(default="", repr=False)
    attempt_id: str = ""
    hosts_mesh: bool = False
    agents: Collection[str] = ()
    capabilities: Collection[str] = ()

    @property
    def is_admin(self) -> bool:
        return ROLE_ADMIN in self.roles

    @property
    def approves(self) -> bool:
        """Whoever decides on a run may read it, and so may read every run."""
        return self.is_admin or ROLE_APPROVE in self.roles

    @property
    def task(self) -> str:
        """The same for every attempt of one task."""
        run_id, task_id, _, started = self.attempt_id.split("/")
        return f"{run_id}/{task_id}/{started}"

    def acting_for(self, submitter: str) -> str:
        """Whose data a call is about, when it may name another submitter."""
        if submitter and submitter != self.name and not self.is_admin:
            raise NotAllowed("That belongs to another submitter. Use their token or an admin's.")
        return submitter or self.name

    def reading_for(self, submitter: str) -> str:
        """The same for a call that only reads a run's data."""
        return submitter if submitter and self.approves else self.acting_for(submitter)


class Credentials:
    """A mesh secret is an admin token, and the first one signs attempts' tokens.

    `issued` gives the principal of a token from `agency token create`, by its digest.
    """

    def __init__(self, keys: Keys | str) -> None:
        self.keys = keyring.only(keys) if isinstance(keys, str) else keys
        self.issued: LookupCache[str, Principal] | None = None
        secrets = self.keys().secrets
        if not secrets or any(secret.startswith(ISSUED_PREFIX) for secret in secrets):
            raise Refused(
                "A service needs the mesh's secret, and an issued token is none. Set AGENCY_TOKEN "
                "to it, or write it on a line of its own in AGENCY_TOKEN_FILE."
            )

    @property
    def secret(self) -> str:
        return self.keys().token

    def attempt_token(self, submitter: str, attempt_id: str, timeout_ms: int = 0) -> str:
        expires = int(time.time()) + timeout_ms // 1000 + _ATTEMPT_GRACE_SECONDS
        claim = f"attempt/{submitter.encode().hex()}/{attempt_id.encode().hex()}/{expires}"
        return f"{claim}/{_sign(claim, self.secret)}"

    async def identify(self, token: str, hosts_mesh: bool = False) -> Caller:
        keys = self.keys()
        claim, _, signature = token.rpartition("/")
        if claim.startswith("attempt/") and any(
            _same(signature, _sign(claim, secret)) for secret in keys.secrets
        ):
            _, submitter, attempt_id, expires = claim.split("/")
            if time.time() > int(expires):
                raise Unauthenticated("This attempt's token has expired. Stop working on it.")
            return Caller(_text(submitter), _ATTEMPT, token, _text(attempt_id), hosts_mesh)
        if any(_same(token, secret) for secret in keys.secrets):
            return Caller(ADMIN, _ADMIN, token, "", hosts_mesh)
        who = keys.fixed.get(digest := keyring.digest(token))
        if who is None and self.issued and token.startswith(ISSUED_PREFIX):
            who = await self.issued.get(digest)
        if who is None:
            raise Unauthenticated("The token is missing, wrong or revoked. Set AGENCY_TOKEN.")
        return Caller(
            who.name, frozenset(who.roles), token, "", False, who.agents, who.capabilities
        )


def _sign(claim: str, secret: str) -> str:
    signature = _signer(secret).copy()
    signature.update(claim.encode())
    return signature.hexdigest()


@lru_cache(maxsize=16)
def _signer(secret: str) -> hashlib.blake2b:
    return hashlib.blake2b(key=hashlib.sha256(secret.encode()).digest(), digest_size=20)


def _text(hexadecimal: str) -> str:
    return bytes.fromhex(hexadecimal).decode()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
