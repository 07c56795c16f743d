"""What a host's module says: where its files are, and what belongs in them."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from palacelog.hooks._install.launch import Registration

SERVER_NAME = "palacelog"

SECONDS = {"start": 30, "prompt": 20, "tool": 10, "reply": 60, "compact": 120, "end": 5}
"""How long a host should wait for each kind of hook. A reply and a compaction may mine."""


class Edit(Protocol):
    """Our part of one file, as functions of its text. An absent file's text is empty.

    They raise SettingsError, without the file's name, for a text that they cannot keep whole.
    """

    @property
    def path(self) -> Path: ...

    @property
    def part(self) -> str:
        """Its name in a sentence, such as "the hooks"."""

    def added(self, text: str) -> str:
        """The very same text when our part is as it should be."""

    def removed(self, text: str) -> str:
        """The very same text when nothing of ours is in it."""

    def registered(self, text: str) -> list[Registration]: ...

    def described(self) -> list[str]:
        """What is written, for a dry run."""


class Host(NamedTuple):
    title: str
    folder: Path
    """The host is present when this is."""
    edits: Sequence[Edit]
    afterwards: str
    """What the user has to do before the edits take effect."""
    instructions: Path | None = None
    """The global instructions, which may take the memory protocol."""
    transcript_globs: Sequence[str] = ()
    in_project: Callable[[Path], Sequence[Edit]] = lambda folder: ()
    """Where a project's folder can register palacelog a second time. These are only read."""
    has_plugin: Callable[[], bool] = lambda: False
    """Whether our plugin is enabled, which brings the hooks and the server by itself."""
    hooks_switch: Callable[[], str | None] = lambda: None
    """The setting that keeps every hook from running, if it is set."""

    def transcripts(self) -> list[Path]:
        found = (path for glob in self.transcript_globs for path in self.folder.glob(glob))
        return sorted(path for path in found if path.is_file())


def folder_from(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser().absolute() if value else None
