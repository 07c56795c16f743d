"""The hint that a tool call brings: why its file is as it is, or what got past its error."""

import os
from collections.abc import Iterator
from functools import cached_property

from palacelog.hint_cache import Hint, HintCache, stems_of
from palacelog.hooks.signal import Signal, all_text
from palacelog.layout import private_file
from palacelog.ledger.drafts.chats import ToolDraft, conversation_id
from palacelog.ledger.events import HookHeard, SessionSeen, WingRenamed
from palacelog.ledger.renamings import Renamings
from palacelog.ledger.store import Ledger
from palacelog.ledger.withdrawals import has_only_grown
from palacelog.services.gate_in import Site
from palacelog.settings import Settings
from palacelog.sources.git.head import branch_at
from palacelog.text.failures import signature
from palacelog.text.labels import framed
from palacelog.text.names import make_id
from palacelog.text.paths import is_within, resolved

# Judged on two coding histories. A request is about the same thing as a hint if they share this
# many telling words, and one more for every so many words that it has, up to a share of the hint's.
_MIN_SHARED_STEMS = 3
_STEMS_FOR_ONE_MORE = 40
_MAX_SHARE = 0.6
_MAX_CHARACTERS = 20_000  # Of a request or an edit, which bounds a hook's time.


class Hints:
    """Chooses the hint for one call of a session that works at a site."""

    def __init__(
        self, ledger: Ledger, settings: Settings, host: str, signal: Signal, site: Site
    ) -> None:
        self._ledger = ledger
        self._settings = settings
        self._signal = signal
        self._site = site
        self._conversation = conversation_id(host, signal.session)
        # Beside the hints, so that a purge deletes it too.
        self._given = ledger.layout.derived / f"hinted-{self._conversation}.jsonl"

    def for_call(self, tool: ToolDraft) -> str:
        """Framed, or empty."""
        for subject, hint in self._candidates(tool):
            is_here = hint.branch is None or hint.branch == branch_at(self._signal.cwd or "")
            if not is_here or self._signal.session in hint.sessions:
                continue
            if hint.needs_a_match and not self._is_about_the_work(hint, tool):
                continue
            line = f'["{make_id(subject)}", "{hint.point}", "{os.urandom(4).hex()}"]'
            if line in self._granted([*self._lines(), line]):
                cache = self._cache
                is_safe = has_only_grown(self._ledger, cache.number, cache.hash, self._site.wing)
                return framed(hint.text) if is_safe and self._claim(line) else ""
        return ""

    @cached_property
    def _cache(self) -> HintCache:
        wing = Renamings(self._ledger.all_live(WingRenamed)).current(self._site.wing)
        return HintCache.read(self._ledger.layout, self._settings, wing)

    def _candidates(self, tool: ToolDraft) -> Iterator[tuple[str, Hint]]:
        if tool.action == "command":
            if error := signature(tool.shortened().output):
                yield from ((error, hint) for hint in self._cache.about(error))
            return
        folder = resolved(tool.folder, self._signal.cwd) if tool.folder else self._signal.cwd
        for path in (resolved(path, folder) for path in tool.paths):
            for hint in self._cache.about(path.rpartition("/")[2]):
                # Work in another clone, or in a worktree, is taken to have begun at its top.
                top = self._site.folder or ""
                base = hint.folder if hint.folder and is_within(hint.folder, top) else top
                if resolved(hint.subject, base) == path:
                    yield path, hint

    def _is_about_the_work(self, hint: Hint, tool: ToolDraft) -> bool:
        """Whether the request or the edit names the same code, or the request has its words."""
        edit = all_text(self._signal.given)[:_MAX_CHARACTERS] if tool.action == "edit" else ""
        if any(name in edit or name in self._request for name in hint.names):
            return True
        asked = stems_of(self._request)
        needed = min(
            len(asked) / _STEMS_FOR_ONE_MORE + _MIN_SHARED_STEMS - 1, _MAX_SHARE * len(hint.stems)
        )
        return len(asked.intersection(hint.stems)) >= max(needed, _MIN_SHARED_STEMS)

    @cached_property
    def _request(self) -> str:
        seen = self._ledger.live(SessionSeen, self._conversation)
        prompt = seen and self._ledger.live(HookHeard, seen.turn)
        return prompt.text[:_MAX_CHARACTERS] if prompt else ""

    def _lines(self) -> list[str]:
        try:
            return self._given.read_text("ascii", errors="replace").splitlines()
        except FileNotFoundError:
            return []

    def _claim(self, line: str) -> bool:
        """Hooks run side by side. Each adds its line and reads them all, so they agree."""
        with private_file(self._given).open("a", encoding="ascii") as file:
            file.write(f"{line}\n")
        return line in self._granted(self._lines())

    def _granted(self, lines: list[str]) -> list[str]:
        """The first for each subject and point, as far as the session's budget goes."""
        granted: list[str] = []
        taken: set[str] = set()
        for line in lines:
            if taken.isdisjoint(subject_and_point := line.strip("[]").split(", ")[:2]):
                taken.update(subject_and_point)
                granted.append(line)
        return granted[: self._settings.hints_per_session]
