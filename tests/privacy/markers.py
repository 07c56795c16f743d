"""The model: made-up words, where each was planted, and where each may therefore turn up."""

import io
import re
import zipfile
from dataclasses import dataclass

# No language has such words, and a stemmer leaves their ending alone.
_MARKER = re.compile(r"qz[a-z]{7}k")
_LETTERS = "bcdfghjmnpqrtvwxz"

CONFIDENTIAL = "vault"
SHARED = "orchard"
"""The project whose wing goes to the limited remote."""


@dataclass
class Marker:
    word: str
    spot: str
    """What it stands in, such as a prompt or a note."""
    unit: str
    """The turn, note, fact or paragraph. This is also a word that stands beside the marker."""
    project: str
    source: str | None = None
    """The session or the file."""
    never: str | None = None
    """The rule that keeps it off every disk: private, secret, paused, excluded or purged."""
    hidden: str | None = None
    """Why only a read of the past may show it: forgotten or edited away."""
    is_due: bool = False
    """It has been handed to the palace, and nothing has had the right to take it away."""
    may_be_shared: bool = False

    def forbidden_in_reply(self, folder, *, reads_the_past):
        if self.never:
            return self.never
        if self.project == CONFIDENTIAL and folder != CONFIDENTIAL:
            return "confidential"
        return None if reads_the_past else self.hidden

    def forbidden_on_disk(self, *, is_limited):
        if self.never:
            return self.never
        return "unshared" if is_limited and not self.may_be_shared else None

    def __str__(self):
        return f"{self.word} ({self.spot} of {self.unit}, {self.project}, {self.source})"


class Markers:
    def __init__(self, chance):
        self._chance = chance
        self._by_word = {}

    def __iter__(self):
        return iter(self._by_word.values())

    def plant(self, spot, unit, project, source=None, **state):
        word = f"qz{''.join(self._chance.choices(_LETTERS, k=7))}k"
        self._by_word[word] = Marker(
            word, spot, unit, project, source, may_be_shared=project == SHARED, **state
        )
        return word

    def where(self, **fields):
        return [marker for marker in self if fields.items() <= vars(marker).items()]

    def within(self, text):
        words = dict.fromkeys(_MARKER.findall(text.lower()))
        return [self._by_word[word] for word in words if word in self._by_word]

    def under(self, path):
        """Each marker in a file or below a folder, with the name of the file that has it.

        No palace may be open, since closing a file drops this process's locks on it.
        """
        for file in [path, *sorted(path.rglob("*"))]:
            name = str(file.relative_to(path.parent))
            for content in _unpacked(file.read_bytes() if file.is_file() else b""):
                for marker in self.within(f"{name} {content.decode('latin-1')}"):
                    yield marker, name


def _unpacked(content):
    yield content
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from _unpacked(archive.read(name))
