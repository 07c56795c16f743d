"""What a hook does beyond appending: the briefing, warnings, a prompt's matches, and mining.

An ordinary capture never loads this module. A session's start does, and must still be quick, so
the indexes, the chat readers and the worker's lock come through `lazy` and the package's `Palace`.
"""

import time
from contextlib import closing, suppress
from pathlib import Path

import palacelog
from palacelog.briefing_cache import StartUpCache
from palacelog.errors import LedgerBusy, Unwritable
from palacelog.hooks.imports import deferred
from palacelog.hooks.signal import Signal
from palacelog.layout import Layout, private_file
from palacelog.ledger.database import READER_SECONDS
from palacelog.ledger.events import WingRenamed
from palacelog.ledger.renamings import Renamings
from palacelog.ledger.spool import checkpoints_asked_for, spooled
from palacelog.ledger.store import Ledger
from palacelog.ledger.withdrawals import has_only_grown, seconds_behind
from palacelog.palace import lazy
from palacelog.services.projects import Projects
from palacelog.services.sites import Sites
from palacelog.settings import Settings
from palacelog.sources.git.head import branch_at
from palacelog.sources.git.run import git_timeout_seconds
from palacelog.text.labels import clipped, framed, without_framed
from palacelog.text.names import name_key

# These limits on a prompt's matches are judgements. Matches arrive unasked, so a missing one costs
# less than a wrong one, and each spends the assistant's context.
_MIN_SIMILARITY = 0.45
_MIN_PROMPT_WORDS = 3
_MAX_QUERY_CHARACTERS = 1000
_MAX_MATCH_CHARACTERS = 400
_SPARE_HITS = 10
"""Hits from the session itself are dropped, so the search asks for more than are shown."""

# Judged: a worker catches up within seconds. A briefing that has lagged for this long has nobody to
# refresh it, and may lack a whole session.
_MAX_SECONDS_BEHIND = 600

_LATE_GIT_SECONDS = 0.5  # It has to fit the shortest rescue, with time to spare for spooling.


class SlowPath:
    def __init__(
        self, layout: Layout, settings: Settings, ledger: Ledger | None, host: str, signal: Signal
    ) -> None:
        self._layout = layout
        self._settings = settings
        self._ledger = ledger
        self._host = host
        self._signal = signal
        self._notices: list[str] = []

    def start(self, *, is_paused: bool) -> tuple[str, str]:
        """A session's briefing, and a warning when memory is not working."""
        if is_paused:
            warning = "palacelog is paused, and records nothing until `palacelog resume`."
        else:
            project = Path(self._signal.cwd) if self._signal.cwd else None
            with deferred():
                checks = lazy.warning
            warning = checks.at_start(self._layout.root, project, self._host)
        if not (self._layout.has_ledger() or spooled(self._layout)):
            return "", warning
        projects, signal = self._projects(), self._signal
        wing = text = None
        if not projects.around_submodule(signal.cwd):  # Only the views tell whose history it gets.
            renamed = self._ledger.all_live(WingRenamed) if self._ledger else []
            wing = Renamings(renamed).name(projects.of_reader(signal.cwd or None))
            text = None if signal.continues else self._cached_briefing(wing, is_paused=is_paused)
        if text is None:
            if self._settings.worker == "off":
                warning = self._process_queue() or warning
            with self._open_palace() as palace:
                text = palace.start_up(
                    wing, session=signal.session if signal.continues else None
                ).text
            upgrading = (line for line in self._notices if lazy.runtime.UPGRADING in line)
            warning = warning or next((f"palacelog: {line}" for line in upgrading), "")
        return text, warning

    def matches(self) -> str:
        """The few strong matches for a prompt, when `prompt_matches` is set."""
        prompt = without_framed(self._signal.text)[:_MAX_QUERY_CHARACTERS]
        limit = self._settings.prompt_matches
        if len(prompt.split()) < _MIN_PROMPT_WORDS:
            return ""
        with self._open_palace() as palace:
            hits = palace.search(prompt, limit=limit + _SPARE_HITS)
        lines = [
            f"- {hit.time[:10]} {hit.wing}: "
            f"{clipped(hit.text, _MAX_MATCH_CHARACTERS)} [{hit.short_id}]"
            for hit in hits
            if hit.session != self._signal.session and (hit.similarity or 0) >= _MIN_SIMILARITY
        ]
        return framed("\n".join(lines[:limit])) if lines else ""

    def hurry(self) -> None:
        """Let this thread, which works after the deadline, give up on a git that hangs."""
        git_timeout_seconds.set(_LATE_GIT_SECONDS)

    def sites(self) -> Sites:
        return Sites(self._ledger, self._settings)

    def launch_worker(self) -> None:
        with suppress(Unwritable):  # Whatever writes says so, and a start keeps its briefing.
            lazy.worker_process.WorkerProcess(self._layout).launch()

    def mine_transcript(self, ledger: Ledger, conversation: str) -> None:
        lazy.transcripts.Sweep(ledger, self._settings).checkpoint(conversation)

    def refresh(self) -> None:
        """Make the briefing and the hints of the session's wing again, as the worker would."""
        with self._open_palace() as palace:
            palace.start_up()

    def _projects(self) -> Projects:
        return Projects(
            self._ledger, self._settings.confidential_wings, reads_files=False, layout=self._layout
        )

    def _process_queue(self) -> str:
        """Do what the worker would, without waiting for a lock. Returns a warning."""
        allowlist = self._settings.privacy_allowlist
        try:
            with closing(Ledger(self._layout, allowlist, READER_SECONDS)) as ledger:
                lazy.transcripts.Sweep(ledger, self._settings).process()
        except (LedgerBusy, Unwritable, OSError) as error:
            return f"palacelog's newest events wait to be stored ({error})."
        return ""

    def _open_palace(self) -> "palacelog.Palace":
        folder = self._signal.cwd or None
        return palacelog.Palace(
            self._layout.root, inside=folder, notify=self._notices.append, _is_hook=True
        )

    def _cached_briefing(self, wing: str, *, is_paused: bool) -> str | None:
        """The last one that was made, unless something was withdrawn since or it is long overdue.

        With the worker off, a start also has to mine the sessions that have ended, so it is slow.
        """
        layout, ledger = self._layout, self._ledger
        must_mine = self._settings.worker == "off" and checkpoints_asked_for(layout)
        if ledger is None or spooled(layout) or (must_mine and not is_paused):
            return None
        cache = StartUpCache.read(layout, self._settings)
        text = cache.text(name_key(wing), branch_at(self._signal.cwd or ""), time.time())
        if text is None or cache.hash == ledger.hash_at(ledger.head()):
            return text
        # A project's first memories are worth the wait.
        if not text or seconds_behind(ledger, cache.number) > _MAX_SECONDS_BEHIND:
            return None
        if not has_only_grown(ledger, cache.number, cache.hash, wing):
            return None
        if self._settings.worker == "off":
            with suppress(OSError):  # Then it is made again once it is overdue.
                private_file(layout.refresh_wanted)
        return text
