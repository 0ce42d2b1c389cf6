"""A text file's encoding, and the file as UTF-8."""

import shutil
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from agency import InputError, payloads
from agency_kit.tables.models import Ask

UTF_8 = "utf-8-sig"
_SAMPLE_BYTES = 1 << 16
_SAMPLE_LINES = 5000


@dataclass(frozen=True)
class Decoder:
    """`given` is the user's word on the encoding, and counts for a file that is not Unicode."""

    path: Path
    name: str
    given: str | None
    ask: Ask

    def from_head(self) -> str:
        """A file that starts as ASCII is taken for UTF-8, until that fails."""
        with self.path.open("rb") as content:
            sample = content.read(_SAMPLE_BYTES)
        if len(sample) == _SAMPLE_BYTES and b"\0" not in sample:
            # The cut must not fall inside a character.
            sample = sample[: max(map(sample.rfind, b"\n\r,")) + 1] or sample
        return _unicode(self._likely(sample)[0]) or self.from_body()

    def from_body(self) -> str:
        with self.path.open("rb") as content:
            odd = b"".join(islice((ln for ln in content if not ln.isascii()), _SAMPLE_LINES))
        likely = self._likely(odd)
        if unicode := _unicode(likely[0]):
            return unicode
        if len(likely) == 1 and not self.given:
            return likely[0]
        encoding = self.given or self.ask("encoding", self._question(odd, likely), likely)
        try:
            odd.decode(encoding)
        except (LookupError, UnicodeError):
            raise InputError(
                f'{self.name} cannot be read in the encoding "{encoding}". '
                f"Try -p encoding={likely[0]}, or save it as UTF-8."
            ) from None
        return encoding

    def recode(self, encoding: str, to: Path) -> Path:
        try:
            with (
                self.path.open(encoding=encoding, newline="") as text,
                to.open("w", encoding="utf-8", newline="") as out,
            ):
                shutil.copyfileobj(text, out, 1 << 18)
        except UnicodeError:
            raise self.mixed() from None
        return to

    def mixed(self) -> InputError:
        return InputError(f"{self.name} mixes text encodings. Save it as UTF-8.")

    def _likely(self, sample: bytes) -> list[str]:
        if not (likely := payloads.encodings_of(sample)):
            raise InputError(
                f"{self.name} is not a table. Give a CSV, Excel, Parquet or JSON file."
            )
        return likely

    def _question(self, sample: bytes, likely: list[str]) -> str:
        phrase = payloads.unusual_phrases(sample)[0]
        readings = (f'"{phrase.decode(each, "replace")[:30]}" in {each}' for each in likely)
        return f"{self.name} does not name its encoding. It says {', or '.join(readings)}. Which?"


def _unicode(encoding: str) -> str | None:
    if encoding.startswith(("utf-8", "ascii")):
        return UTF_8
    return encoding if encoding.startswith("utf") else None
