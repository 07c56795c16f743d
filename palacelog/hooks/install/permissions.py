"""Letting a host call the read-only tools without asking, and taking that back."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from palacelog.errors import SettingsError
from palacelog.hooks.install.files import PLUGIN_MARK, PluginFile, manifest, named, read_text
from palacelog.hooks.install.json_editor import JsonText
from palacelog.hooks.install.plan import SERVER_NAME, Edit, Registration


class Allowlist(Protocol):
    """The allowed tools in a file that the user and the host write too."""

    @property
    def path(self) -> Path: ...

    def entries(self, tools: Sequence[str]) -> list[str]: ...

    def listed(self, text: str) -> list[str]:
        """The entries that the file has, whatever it says of them."""

    def changed(self, text: str, add: Sequence[str], remove: Sequence[str]) -> str: ...


class Entries(NamedTuple):
    allowlist: Allowlist
    ours: Sequence[str]
    outdated: Sequence[str] = ()
    part: str = "the allowed tools"

    @property
    def path(self) -> Path:
        return self.allowlist.path

    def added(self, text: str) -> str:
        listed = self.allowlist.listed(text)
        return self._changed(text, [e for e in self.ours if e not in listed], self.outdated)

    def removed(self, text: str) -> str:
        return self._changed(text, [], self.ours)

    def registered(self, text: str) -> list[Registration]:
        return []

    def described(self) -> list[str]:
        return [
            *(f"Allow {entry}" for entry in self.ours),
            *(f"No longer allow {entry}" for entry in self.outdated),
        ]

    def _changed(self, text: str, add: Sequence[str], remove: Sequence[str]) -> str:
        remove = [entry for entry in remove if entry in self.allowlist.listed(text)]
        return self.allowlist.changed(text, add, remove) if add or remove else text


class SharedList(NamedTuple):
    """Our entries in an allowlist.

    They look just like those that a host writes when its user picks "always allow", and JSON has
    no comments to mark them with. So a file beside the list records which ones `install` added.
    Only those are ever removed, and only that record shows that the user agreed to all of them.
    """

    allowlist: Allowlist

    def is_granted(self) -> bool:
        return self._record_path.is_file()

    def grant(self, tools: Sequence[str], *, is_refresh: bool) -> list[Edit]:
        with named(self.allowlist.path):
            listed = self.allowlist.listed(read_text(self.allowlist.path))
        earlier, wanted = self._recorded(), self.allowlist.entries(tools)
        ours = [entry for entry in wanted if entry in earlier or entry not in listed]
        taken_out = set(earlier) - set(listed) if is_refresh else set()
        kept = [entry for entry in ours if entry not in taken_out]
        outdated = [entry for entry in earlier if entry not in wanted]
        return [Entries(self.allowlist, kept, outdated), self._record(ours)]

    def revoke(self) -> list[Edit]:
        ours = self._recorded()
        return [Entries(self.allowlist, ours), self._record(ours)]

    @property
    def _record_path(self) -> Path:
        return self.allowlist.path.with_name(f"{self.allowlist.path.name}.palacelog-allowed")

    def _record(self, entries: list[str]) -> PluginFile:
        record = manifest(self._record_path, {"added": entries})
        return record._replace(part="the record of the allowed tools")

    def _recorded(self) -> list[str]:
        with named(self._record_path):
            try:
                return list(
                    map(str, JsonText(read_text(self._record_path)).get(["added"], list) or ())
                )
            except SettingsError as error:
                raise SettingsError(f"{error}; delete it, and its entries count as yours") from None


class PolicyFile(NamedTuple):
    """A file of our own among the rules of Gemini CLI's policy engine."""

    path: Path

    def is_granted(self) -> bool:
        with named(self.path):
            return PLUGIN_MARK in read_text(self.path)

    def grant(self, tools: Sequence[str], *, is_refresh: bool) -> list[Edit]:
        rule = (
            "[[rule]]",
            f'mcpName = "{SERVER_NAME}"',
            f"toolName = {json.dumps(list(tools))}",
            'decision = "allow"',
            "priority = 0",  # The lowest, so that the user's own rules win.
        )
        content = "\n".join([f"# {PLUGIN_MARK}.", *rule, ""])
        return [PluginFile(self.path, content, "the allowed tools", rule)]

    def revoke(self) -> list[Edit]:
        return self.grant((), is_refresh=False)
