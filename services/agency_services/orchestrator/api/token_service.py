"""`TokenService`. The journal's database holds each token's hash, and never the token."""

import logging
import secrets
from fnmatch import fnmatchcase

from agency._rpc import keyring
from agency.errors import Conflict, NotFound
from agency.v1 import token_pb2 as api
from agency_services.orchestrator.driver.owned_runs import now_ms
from agency_services.orchestrator.journal.protocol import Journal
from agency_services.orchestrator.journal.records import EVERYONE, Records
from agency_services.shared.authentication import Caller, Credentials
from agency_services.shared.lookup_cache import LookupCache

log = logging.getLogger("agency.security")


class TokenServicer:
    def __init__(self, journal: Journal, credentials: Credentials) -> None:
        self._records, self._keys = Records(journal, "tokens"), credentials.keys
        self.issued = LookupCache(self._principal)

    async def CreateToken(
        self, request: api.CreateTokenRequest, caller: Caller
    ) -> api.CreateTokenResponse:
        principal, token = request.principal, keyring.ISSUED_PREFIX + secrets.token_hex(24)
        digest = keyring.digest(token)
        principal.name = principal.name or "-".join([*keyring.role_names(principal), digest[:6]])
        keyring.check_principal(principal)
        issued = api.IssuedToken(
            id=digest[:12], principal=principal, created_at_ms=now_ms(), created_by=caller.name
        )
        if request.lifetime_ms:
            issued.expires_at_ms = issued.created_at_ms + request.lifetime_ms
        # Written first and checked after, so that of two at once, at most one keeps a name.
        await self._records.put(EVERYONE, digest, issued.SerializeToString())
        try:
            await self._check_names(principal)
        except Conflict:
            await self._records.delete(EVERYONE, digest)
            raise
        log.info("%s issued token %s to %s.", caller.name, issued.id, principal.name)
        return api.CreateTokenResponse(token=token, issued=issued)

    async def ListTokens(
        self, request: api.ListTokensRequest, caller: Caller
    ) -> api.ListTokensResponse:
        return api.ListTokensResponse(tokens=(await self._all()).values())

    async def RevokeToken(
        self, request: api.RevokeTokenRequest, caller: Caller
    ) -> api.RevokeTokenResponse:
        found = {
            digest: each
            for digest, each in (await self._all()).items()
            if request.id in (each.id, each.principal.name) or keyring.digest(request.id) == digest
        }
        if not found:
            raise NotFound(
                "No issued token has that id or name. See `agency token list`. "
                "To withdraw a token of the token file, remove its line."
            )
        for digest, each in found.items():
            await self._records.delete(EVERYONE, digest)
            log.info("%s revoked token %s of %s.", caller.name, each.id, each.principal.name)
        self.issued.forget()
        return api.RevokeTokenResponse(tokens=found.values())

    async def CheckToken(
        self, request: api.CheckTokenRequest, caller: Caller
    ) -> api.CheckTokenResponse:
        return api.CheckTokenResponse(principal=await self._principal(request.sha256))

    async def WhoAmI(self, request: api.WhoAmIRequest, caller: Caller) -> api.WhoAmIResponse:
        principal = api.Principal(
            name=caller.name,
            roles=sorted(caller.roles),
            agents=caller.agents,
            capabilities=caller.capabilities,
        )
        return api.WhoAmIResponse(principal=principal)

    async def principals_named(self, name: str) -> list[api.Principal]:
        """What this name's tokens that are still good may do."""
        issued = [key for key, each in (await self._all()).items() if each.principal.name == name]
        found = [*self._keys().fixed.values(), *[await self._principal(key) for key in issued]]
        return [principal for principal in found if principal and principal.name == name]

    async def _principal(self, digest: str) -> api.Principal | None:
        kept = await self._records.get(EVERYONE, digest)
        issued = api.IssuedToken.FromString(kept or b"")
        return issued.principal if kept and not 0 < issued.expires_at_ms <= now_ms() else None

    async def _all(self) -> dict[str, api.IssuedToken]:
        kept = await self._records.all(EVERYONE)
        return {digest: api.IssuedToken.FromString(value) for digest, value in kept.items()}

    async def _check_names(self, wanted: api.Principal) -> None:
        others = [each.principal for each in (await self._all()).values()]
        for other in (*others, *self._keys().fixed.values()):
            for name in wanted.agents if other.name != wanted.name else ():
                if any(_overlap(name, held) for held in other.agents):
                    raise Conflict(
                        f'The agent name "{name}" is issued to {other.name}. Choose another, '
                        f"revoke that token, or add one for it with --name {other.name}."
                    )


def _overlap(one: str, other: str) -> bool:
    """Whether a name could match both. For two globs, it goes by how they start and end."""
    if not (keyring.is_glob(one) and keyring.is_glob(other)):
        return fnmatchcase(one, other) or fnmatchcase(other, one)
    ends = [(parts[0], parts[-1][::-1]) for parts in map(keyring.WILDCARD.split, (one, other))]
    return all(a.startswith(b) or b.startswith(a) for a, b in zip(*ends, strict=True))
