"""Who mail comes from, and the addresses behind "me" and each group's name."""

import re
from collections.abc import Iterable
from email.utils import parseaddr
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from agency.errors import InputError, suggest
from agency.settings import Section, Settings

ADDRESS = r"^[A-Za-z0-9_][A-Za-z0-9_.+'&#$*/=^{}~-]{0,63}@[A-Za-z0-9][A-Za-z0-9.-]{0,252}$"

_ME = ("me", "myself", "我", "我自己")
_TEAM = re.compile(r"(?:[ _-](?:team|group)|团队)$", re.IGNORECASE)


def bare(text: str) -> str:
    """The address in `Name <address>`."""
    named = re.fullmatch(r"[^<>@\r\n]*<(.*)>", text.strip())
    if not re.fullmatch(ADDRESS, address := named[1] if named else text.strip()):
        raise ValueError(f"{text!r:.100} is not a mail address")
    return address


def _sender(text: str) -> str:
    if parseaddr(text)[1] != bare(text):
        raise ValueError("put the name in quotation marks")
    return text.strip()


def _listed(value: Any) -> Any:
    return re.split(r"[,;]", value) if isinstance(value, str) else value


_Sender = Annotated[str, AfterValidator(_sender)]
_Members = Annotated[
    list[Annotated[str, AfterValidator(bare)]], BeforeValidator(_listed), Field(min_length=1)
]


class Directory(Section):
    """The `mail` section of agency.yaml."""

    sender: _Sender | None = Field(None, alias="from")
    me: _Members | None = None
    groups: dict[str, _Members] = Field(default_factory=dict)

    def names(self) -> dict[str, list[str]]:
        """Addresses by each way to say a name: "management" is also "the management team"."""
        exact = {name.casefold(): members for name, members in self.groups.items()}
        loose: dict[str, list[list[str]]] = {}
        for name, members in exact.items():
            stem = _TEAM.sub("", name).replace("_", " ")
            forms = [f"{stem}团队"] if not stem.isascii() else [f"{stem} team", f"{stem} group"]
            for form in (stem, *forms):
                loose.setdefault(form, []).append(members)
        plain = {form: found[0] for form, found in loose.items() if len(found) == 1}
        return plain | exact | (dict.fromkeys(_ME, self.me) if self.me else {})

    def expand(self, recipients: Iterable[str]) -> list[str]:
        """Each address once, in order."""
        names, found = self.names(), dict[str, str]()
        for recipient in recipients:
            name = recipient.strip().casefold()
            try:
                addresses = names.get(name) or names.get(name.removeprefix("the "))
                for address in addresses or [bare(recipient)]:
                    found.setdefault(address.lower(), address)
            except ValueError:
                raise InputError(
                    f"The recipient {recipient!r:.100} is unknown. Give an address, or add it as "
                    f"`me` or to `groups` under `mail` in agency.yaml. {suggest(name, self.groups)}"
                ) from None
        return list(found.values())

    def required_sender(self) -> str:
        if self.sender is None:
            raise InputError("Mail has no sender. Set `from` under `mail` in agency.yaml.")
        return self.sender


def directory(settings: Settings) -> Directory:
    return settings.section("mail", Directory)
