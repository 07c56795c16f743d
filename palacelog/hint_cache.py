"""The hints of one wing, kept ready for a tool hook that loads no projection."""

import re
from pathlib import Path

import msgspec
from msgspec import Struct

from palacelog.layout import Layout
from palacelog.settings import Settings
from palacelog.text.names import make_id
from palacelog.version import VERSION

_STEM_LENGTH = 6


class Hint(Struct, frozen=True, array_like=True):
    subject: str
    """A path, or an error's signature."""
    text: str
    """The whole line, with its date and id."""
    point: str
    """Equal for two hints that say the same."""
    sessions: tuple[str, ...]
    """Those whose work it is."""
    folder: str | None = None
    """What a path is relative to, if not to the repository's top."""
    branch: str | None = None
    """The only one on which it holds."""
    stems: tuple[str, ...] = ()
    """Of its telling words."""
    names: tuple[str, ...] = ()
    """The identifiers in it."""
    needs_a_match: bool = False
    """Whether it is given only to work that is about the same thing."""


class HintCache(Struct, frozen=True):
    basis: str
    number: int = 0
    hash: str = ""
    hints: dict[str, msgspec.Raw] = {}
    """By a file's name or an error's signature, the best first. A hook decodes few of them."""

    @staticmethod
    def path(layout: Layout, wing: str) -> Path:
        """A purge deletes every JSON file in that folder."""
        return layout.derived / f"hints-{make_id('hints', wing)}.json"

    @classmethod
    def read(cls, layout: Layout, settings: Settings, wing: str) -> "HintCache":
        """An empty one, when the file is missing, damaged or made under other settings."""
        basis = repr((VERSION, settings.confidential_wings))
        try:
            found = msgspec.json.decode(cls.path(layout, wing).read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return cls(basis)
        return found if found.basis == basis else cls(basis)

    def about(self, key: str) -> list[Hint]:
        found = self.hints.get(key)
        return msgspec.json.decode(found, type=list[Hint]) if found else []


def stems_of(text: str) -> set[str]:
    """The starts of its words, and of the parts of its identifiers."""
    words = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])|\d{3,}", text)
    return {word.lower().removesuffix("s")[:_STEM_LENGTH] for word in words}
