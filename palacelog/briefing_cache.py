"""The briefings of the wings and branches in use, ready for a hook that loads no projection."""

import msgspec
from msgspec import Struct

from palacelog.layout import Layout, write_atomically
from palacelog.settings import Settings
from palacelog.version import VERSION


class Prepared(Struct, frozen=True):
    wing: str
    branch: str | None
    text: str
    until: float | None
    """When one of its facts stops being true."""
    folder: str | None = None
    """Where it was asked for."""


class StartUpCache(Struct, frozen=True):
    basis: str = ""
    number: int = 0
    hash: str = ""
    briefings: tuple[Prepared, ...] = ()
    """The one that was last asked for comes first."""

    @classmethod
    def read(cls, layout: Layout, settings: Settings) -> "StartUpCache":
        """An empty one, when the file is missing, damaged or made under other settings."""
        basis = repr(
            (VERSION, settings.context_tokens, settings.confidential_wings, settings.hints)
        )
        try:
            found = msgspec.json.decode(layout.start_up.read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return cls(basis)
        return found if found.basis == basis else cls(basis)

    def write(self, layout: Layout) -> None:
        write_atomically(layout.start_up, msgspec.json.encode(self))

    def text(self, wing: str, branch: str | None, now: float) -> str | None:
        own = (kept for kept in self.briefings if (kept.wing, kept.branch) == (wing, branch))
        return next((kept.text for kept in own if kept.until is None or now < kept.until), None)
