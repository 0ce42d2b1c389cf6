"""Who is calling, by their token."""

import hashlib
import hmac
from dataclasses import dataclass

from agency.errors import NotAllowed, Unauthenticated
from agency.v1 import access_pb2
from agency.v1.access_pb2 import ROLE_ADMIN, ROLE_APPROVE, ROLE_ATTEMPT

ADMIN = "admin"


@dataclass(frozen=True, slots=True)
class Caller:
    """`name` owns what the caller makes; an attempt has its run's submitter's name."""

    name: str
    role: "access_pb2.Role.ValueType"
    token: str = ""
    attempt_id: str = ""
    hosts_mesh: bool = False

    @property
    def sees_all(self) -> bool:
        return self.role in (ROLE_ADMIN, ROLE_APPROVE)

    def acting_for(self, submitter: str) -> str:
        """Whose data a call is about, when it may name another submitter."""
        if submitter and submitter != self.name and not self.sees_all:
            raise NotAllowed("That belongs to another submitter. Use their token or an admin's.")
        return submitter or self.name


class Credentials:
    """The mesh's own secret is the admin token, and it signs attempts' tokens.

    With no secret every caller is the admin, which `Server` allows only on loopback.
    """

    def __init__(self, secret: str) -> None:
        self.secret = secret
        self._key = hashlib.sha256(secret.encode()).digest()

    def attempt_token(self, submitter: str, attempt_id: str) -> str:
        claim = f"attempt/{submitter.encode().hex()}/{attempt_id.encode().hex()}"
        return f"{claim}/{self._sign(claim)}"

    def identify(self, token: str, hosts_mesh: bool) -> Caller:
        claim, _, signature = token.rpartition("/")
        if claim.startswith("attempt/") and _same(signature, self._sign(claim)):
            submitter, attempt_id = (bytes.fromhex(part).decode() for part in claim.split("/")[1:])
            return Caller(submitter, ROLE_ATTEMPT, token, attempt_id, hosts_mesh)
        if not self.secret or _same(token, self.secret):
            return Caller(ADMIN, ROLE_ADMIN, token, "", hosts_mesh)
        raise Unauthenticated("The token is missing or wrong. Set AGENCY_TOKEN.")

    def _sign(self, claim: str) -> str:
        return hashlib.blake2b(claim.encode(), key=self._key, digest_size=20).hexdigest()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
