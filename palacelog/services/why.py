"""`why`: which commits and turns a commit's name, a path or some lines stand for."""

import os
import posixpath
import re
import shlex
import unicodedata
from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from palacelog.errors import NotFoundError, UsageError
from palacelog.ledger.drafts.commits import CommitDraft
from palacelog.ledger.events import CommitMined
from palacelog.projections import provenance as queries
from palacelog.projections.drawers.history import count, with_ids
from palacelog.projections.provenance import Edit
from palacelog.projections.scope import Scope, confidential_error
from palacelog.projections.tie_clues import subject_key
from palacelog.projections.ties import Tie, commits_of_session, ties_of_commits
from palacelog.recall.reasons import Change, Explainer
from palacelog.recall.why import compose_why
from palacelog.results import Drawer, Why
from palacelog.services.access import ReadService
from palacelog.services.gate_in import GateIn
from palacelog.services.gate_out import wings_of
from palacelog.services.projects import Projects
from palacelog.services.requests import Filters
from palacelog.services.runtime import Runtime
from palacelog.services.sites import Sites
from palacelog.sources.files.read import is_file
from palacelog.sources.files.repository import find_checkout
from palacelog.sources.git import blame as git
from palacelog.sources.git.commits import Commit, read_commits
from palacelog.sources.git.run import GitError
from palacelog.text.dates import parse_instant
from palacelog.text.labels import count_tokens, counted
from palacelog.text.names import GENERAL, make_id
from palacelog.text.paths import (
    is_absolute,
    is_on_this_disk,
    relative,
    resolved,
    unicode_forms,
    upwards,
)

_MAX_COMMITS = 500  # Of one path. A judgement: more than any budget lists, and quick to read.
_CANDIDATES_LISTED = 6
_HASH = re.compile(r"[0-9a-fA-F]{4,64}")
_REVISION = re.compile(r"(?:HEAD|@|[0-9a-f]{4,64})(?:[~^]\d*)*")
# As compilers, editors and code hosts write it: `:12`, `:12-20`, `:12:5` with a column, `#L12-L20`.
_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:[-,]L?(\d{1,9})|:\d+)?:?")


class Target(NamedTuple):
    """What was asked about, as the caller's folder makes it out."""

    name: str
    """As it was given, without its lines and with forward slashes."""
    lines: tuple[int, int] | None
    whole: str | None
    """Its absolute path, if it is a path."""
    top: Path | None
    """The checkout that would hold it."""

    @property
    def exists(self) -> bool:
        return _exists(self.whole)

    @property
    def in_checkout(self) -> str | None:
        return relative(self.whole, self.top.as_posix()) if self.whole and self.top else None


class WhyService:
    def __init__(self, runtime: Runtime, reads: ReadService) -> None:
        self._runtime = runtime
        self._reads = reads

    def why(self, text: str, folder: Path | None, filters: Filters, budget: int) -> Why:
        target = _target(text, folder)

        def read(views: Connection) -> Why:
            scope = self._reads.scope(views, filters)
            start, notices = folder, list[str]()
            if target.lines and not target.whole:  # A relative path, and no folder to read it from.
                start, notices = self._checkout_for(views, scope, target.name)
            asked = target if start == folder else _target(text, start)
            inquiry = _Inquiry(self._runtime, views, scope, asked, start)
            found = inquiry.changes()
            explainer = Explainer(views, scope.unfiltered(), inquiry.names)
            return compose_why(text, found, explainer, budget, [*inquiry.notices, *notices])

        return self._runtime.read(read)

    def _checkout_for(
        self, views: Connection, scope: Scope, path: str
    ) -> tuple[Path | None, list[str]]:
        """The checkout of the one wing that can be meant, and what the caller is told of it."""
        confidential = self._runtime.config.settings.confidential_wings
        known = Projects(self._runtime.ledger, confidential, reads_files=False).checkouts()
        current = wings_of(views).current
        checkouts = [
            (key, top)
            for wing, top in known
            if not scope.hides(key := current(wing)) and key in (scope.wings or [key])
        ]
        holding = [(wing, top) for wing, top in checkouts if _exists(_whole(path, top))]
        checkouts = holding or checkouts  # It may be only the end of a path.
        if len({wing for wing, _ in checkouts}) == 1 and (holding or len(scope.wings or ()) == 1):
            top = checkouts[0][1]
            return top, [f"The path is read from {top}."]
        other_way = "choose its project, or " if checkouts else ""
        return None, [f"To trace the lines, {other_way}give the file's absolute path."]


def _target(text: str, folder: Path | None) -> Target:
    name, lines = text.replace("\\", "/"), None
    if not _exists(_whole(name, folder)) and (found := _LINES.fullmatch(name)):
        name, lines = found[1], (int(found[2]), int(found[3] or found[2]))
        if not 1 <= lines[0] <= lines[1]:
            raise UsageError("lines are counted from 1, and a range begins with its lower end")
    whole = _whole(name, folder)
    checkout = None
    if whole and is_on_this_disk(whole):
        # A link to a file is itself what git tracks, so only the folders above it are resolved.
        path = Path(os.path.realpath(posixpath.dirname(whole)), posixpath.basename(whole))
        whole = path.as_posix()
        checkout = find_checkout(path if os.path.isdir(path) else path.parent)  # noqa: PTH112
    return Target(name, lines, whole, checkout.top if checkout else None)


def _whole(name: str, folder: Path | None) -> str | None:
    """The absolute path, in the Unicode form that this disk has it in."""
    forms = [resolved(form, str(folder) if folder else None) for form in unicode_forms(name)]
    return next(filter(_exists, forms), forms[0]) if is_absolute(forms[0]) else None


def _exists(path: str | None) -> bool:
    return bool(path and is_on_this_disk(path) and os.path.lexists(path))


def _composed(path: str) -> str:
    return unicodedata.normalize("NFC", path)


class _Inquiry:
    """One question, put to git where there is a checkout, and to the palace."""

    def __init__(
        self, runtime: Runtime, views: Connection, scope: Scope, target: Target, folder: Path | None
    ) -> None:
        self._ledger, self._settings = runtime.ledger, runtime.config.settings
        self._layout = runtime.config.layout
        self._views, self._scope, self._target, self._top = views, scope, target, target.top
        self.names: dict[str, float] = {}
        """Those that the file has had, each until a time. Another file may have it since."""
        self.notices: list[str] = []
        self._wing = None
        if place := self._top or folder:
            projects = Projects(self._ledger, self._settings.confidential_wings, reads_files=False)
            self._wing = wings_of(views).current(projects.of_session(str(place)).wing)
        if self._top and scope.hides(self._wing):  # Or git would tell what the palace keeps back.
            raise confidential_error("that repository")

    def changes(self) -> list[Change]:
        """The newest first."""
        target = self._target
        may_be_commit = not target.exists and not target.lines
        if may_be_commit and (found := self._of_commit(target.name)):
            return found
        if found := self._of_path():
            return found
        name = repr(target.name[:200])
        if not target.exists:
            is_commit = may_be_commit and _REVISION.fullmatch(target.name)
            what = "commit" if is_commit else "path or commit" if may_be_commit else "path"
            where = (
                "neither git nor the palace knows"
                if self._top
                else "without a repository, the palace knows no"
            )
            article = " a" if self._top else ""
            raise NotFoundError(". ".join([f"{where}{article} {what} {name}", *self.notices]))
        self.notices.append(f"No known commit or session accounts for {name}.")
        return []

    # ---- A commit

    def _of_commit(self, name: str) -> list[Change]:
        prefix = name.lower() if _HASH.fullmatch(name) else None
        if self._top and (hash := git.commit_named(self._top, name)):
            hashes = [hash]
        else:
            hashes = queries.hashes_beginning(self._views, self._scope, prefix) if prefix else []
        if len(hashes) > 1:
            listed = ", ".join(hash[:12] for hash in hashes[:_CANDIDATES_LISTED])
            raise UsageError(f"several commits begin with {prefix}: {listed}")
        if not hashes:
            return self._of_printed(prefix) if prefix else []
        if (latest := self._as_rewritten(hashes[0])) != hashes[0]:
            self.notices.append(f"{hashes[0][:8]} has been rewritten as {latest[:8]}.")
        if found := self._of_hashes([latest]):
            return found
        raise NotFoundError(f"commit {latest[:8]} is forgotten, excluded or confidential")

    def _as_rewritten(self, hash: str) -> str:
        seen = {hash}
        while (mined := self._mined(hash)) and mined.fate == "rewritten" and mined.successor:
            if mined.successor in seen or self._scope.hides(mined.wing):
                break
            seen.add(hash := mined.successor)
        if mined or not self._top or not git.is_stranded(self._top, hash):
            return hash
        (old,) = read_commits(self._top, [hash])  # It was rewritten before any mine saw it.
        subject = self._ledger.filtered(old.message).strip().partition("\n")[0].strip()
        alike = queries.hashes_alike(self._views, self._scope, subject, old.authored.timestamp())
        return alike[0] if len(alike) == 1 else hash

    def _of_printed(self, prefix: str) -> list[Change]:
        """A hash that only a session knows: the commit was rewritten before any mine, or none."""
        if not (ties := queries.turns_that_printed(self._views, self._scope, prefix)[:1]):
            return self._of_hashes(queries.hashes_of_drawers(self._views, self._scope, prefix))
        subjects = queries.subjects_committed(self._views, ties[0].drawer, prefix)
        made = commits_of_session(self._views, self._scope, ties[0].session)
        alike = [one.commit or "" for one in made if subject_key(one.title or "") in subjects]
        if len(alike) == 1:
            self.notices.append(f"{prefix[:8]} has been rewritten as {alike[0][:8]}.")
            return self._of_hashes(alike)
        self.notices.append(f"Commit {prefix[:8]} is not in the palace, but this turn made it.")
        turn = with_ids(self._views, self._scope, [ties[0].drawer])[ties[0].drawer]
        return [
            Change(parse_instant(turn.time).timestamp(), ties, turn, message=" ".join(subjects))
        ]

    def _of_hashes(self, hashes: Sequence[str]) -> list[Change]:
        views, scope = self._views, self._scope
        commits = queries.commits_with_hashes(views, scope, hashes)
        ties = ties_of_commits(views, scope, commits)
        found = {}
        for hash, drawer in commits.items():
            mined = self._mined(hash)
            # The drawer's text counts, since the user may have edited it.
            message = drawer.text.rpartition(f"\n\nCommit {hash[:7]}")[0] or drawer.text
            instant, paths = parse_instant(drawer.time).timestamp(), mined.paths if mined else ()
            found[hash] = Change(instant, ties.get(hash, []), None, drawer, message, paths)
        found |= self._unmined([hash for hash in hashes if hash not in commits])
        changes = [found[hash] for hash in hashes if hash in found]
        turns = with_ids(views, scope, [tie.drawer for one in changes for tie in one.ties[:1]])
        return [
            change._replace(turn=turns.get(change.ties[0].drawer)) if change.ties else change
            for change in changes
        ]

    def _unmined(self, hashes: Sequence[str]) -> dict[str, Change]:
        """Commits as git tells them, as far as a mine would file them where the caller reads.

        So git brings back nothing that was forgotten, purged, excluded or made confidential.
        """
        keys = {hash: CommitMined.key_of(CommitMined.id_of(hash)) for hash in hashes}
        new = [hash for hash, key in keys.items() if not self._ledger.versions(key)]
        found = {}
        if new and (top := self._top):
            commits = read_commits(top, new)
            instants = (commit.authored.timestamp() for commit in commits)
            withheld = queries.withheld_commits(self._views, self._scope, instants)
            sites = Sites(self._ledger, self._settings)
            gate = GateIn(self._layout, self._ledger, self._settings, sites.at)
            for commit in commits:
                site = gate.admit_commit(top.as_posix(), commit.paths, is_paused=False)
                if isinstance(site, str) or self._scope.hides(site.wing):
                    continue
                filed = self._as_filed(commit, site.wing)
                if filed and (commit.authored.timestamp(), filed.subject) not in withheld:
                    found[commit.hash] = self._as_change(commit, filed)
        if found:
            command = shlex.join(["palacelog", "mine", str(self._top), "--mode", "git"])
            self.notices.append(f"Not mined yet: {counted(len(found), 'commit')}. Run: {command}")
        if hidden := len(hashes) - len(found):
            self.notices.append(f"Left out: {counted(hidden, 'hidden or excluded commit')}.")
        return found

    def _as_filed(self, commit: Commit, wing: str) -> CommitMined | None:
        """What the privacy filter and earlier purges would leave of it. Nothing is appended."""
        payload = CommitMined(
            id=CommitMined.id_of(commit.hash),
            wing=wing,
            project=make_id("project", wing),
            hash=commit.hash,
            author=commit.author,
            committed_at=commit.committed.isoformat(),
            message=commit.message,
        )
        added = self._ledger.would_append(CommitDraft(commit=payload, authored=commit.authored))
        return next((payload for payload in added if isinstance(payload, CommitMined)), None)

    def _as_change(self, commit: Commit, filed: CommitMined) -> Change:
        message, id = filed.message, filed.id
        subject, instant = filed.subject, commit.authored.timestamp()
        ties = queries.turns_that_committed(self._views, self._scope, commit.hash, subject, instant)
        drawer = Drawer(
            id=id,
            short_id=id,
            text=message,
            wing=filed.wing,
            room=GENERAL,
            hall=None,
            kind="commit",
            time=commit.authored.isoformat(),
            source=None,
            session=None,
            commit=commit.hash,
            tokens=count_tokens(message),
            messages=[],
            title=subject,
            live=False,
        )
        for tie in ties:
            drawer = replace(drawer, session=tie.session, tie=tie.evidence, made_by=tie.drawer)
        return Change(instant, ties, None, drawer, message, commit.paths)

    def _mined(self, hash: str) -> CommitMined | None:
        return self._ledger.live(CommitMined, CommitMined.id_of(hash))

    # ---- A path

    def _of_path(self) -> list[Change]:
        target, path = self._target, self._target.in_checkout
        if path == "":
            raise UsageError("name a file or a folder inside the repository")
        history = self._history(path) if path else git.FileHistory("", [], {})
        scope = self._of_project(history.hashes)
        if not (path and (target.exists or history.hashes)):
            path = self._known_path(scope)
            if not path and not self._top:  # Outside a checkout any project may be meant.
                path = self._known_path(scope := self._scope)
            if not path:
                return []
            history = self._history(path)
        self.names = history.former | {history.path: inf}
        if target.lines and (blamed := self._blame(path, history.path, *target.lines)):
            return self._of_lines(scope, blamed, history)
        hashes = list(dict.fromkeys([*history.hashes, *self._mined_history(scope)]))
        commits, own = self._of_hashes(hashes[:_MAX_COMMITS]), set(history.hashes)
        # Until the next mine, the palace still has what a rebase has replaced.
        in_git = {_likeness(one) for one in commits if one.commit and one.commit.commit in own}
        commits = [
            one
            for one in commits
            if (one.commit and one.commit.commit in own) or _likeness(one) not in in_git
        ]
        if len(hashes) >= _MAX_COMMITS:
            self.notices.append(f"Only its latest {_MAX_COMMITS} commits were read.")
        changes = [*self._uncommitted(scope, commits), *commits]
        return sorted(changes, key=lambda change: -change.instant)

    def _of_project(self, hashes: Sequence[str]) -> Scope:
        """The wings that were asked for, or else the project's, if the palace knows it."""
        if self._scope.wings:
            return self._scope
        wings = queries.wings_of_commits(self._views, self._scope, hashes)
        if self._wing and count(self._views, self._scope._replace(wings=(self._wing,))):
            wings.add(self._wing)
        return self._scope._replace(wings=tuple(sorted(wings)))

    def _history(self, path: str) -> git.FileHistory:
        try:
            for form in unicode_forms(path) if self._top else ():
                if self._top and (found := git.file_history(self._top, form, _MAX_COMMITS)).hashes:
                    if git.is_shallow(self._top):
                        self.notices.append(
                            "The clone is shallow, so its oldest commit stands for all before it."
                        )
                    return found
        except GitError as error:
            self.notices.append(f"Only the palace was asked: {error}.")
            self._top = None
        return git.FileHistory(path, [], {})

    def _known_path(self, scope: Scope) -> str | None:
        """The path in a project that is meant by its end alone, or by one on another machine."""
        given = _composed(resolved(self._target.name)).rstrip("/")
        name = posixpath.basename(given)
        if name in ("", ".", ".."):
            return None
        edits = queries.edits_named(self._views, scope, [name])
        for edit in edits:
            if (
                self._target.whole
                and relative(_composed(edit.path), _composed(self._target.whole)) == ""
            ):
                return self._in_project(edit)
        edits += queries.edits_inside(self._views, scope, name)
        paths = [
            path for one in queries.commits_naming(self._views, scope, name) for path in one.paths
        ]
        known = {
            above
            for path in (*map(_composed, paths), *map(self._in_project, edits))
            for above in upwards(path)
            if posixpath.basename(above) == name
        }
        if ends := [
            path
            for path in known
            if path == given or (is_absolute(given) and given.endswith(f"/{path}"))
        ]:
            return max(ends, key=len)
        longer = sorted(path for path in known if path.endswith(f"/{given}"))
        longer = [path for path in longer if not is_absolute(path)] or longer
        if len(longer) > 1:
            raise UsageError(
                f"several paths end with {given}: {', '.join(longer[:_CANDIDATES_LISTED])}"
            )
        return longer[0] if longer else None

    def _in_project(self, edit: Edit) -> str:
        """An edit's path from the top of its project, as far as that can be told."""
        top, folder = self._top, edit.folder
        if top and folder and relative(folder, top.as_posix()) and _exists(folder):
            checkout = find_checkout(Path(folder))
            folder = checkout.top.as_posix() if checkout else folder
        return _composed((folder and relative(edit.path, folder)) or edit.path)

    def _mined_history(self, scope: Scope) -> Iterator[str]:
        """The palace's commits of the file, also those of other branches. It adds former names."""
        waiting = list(self.names)
        while waiting:
            name = waiting.pop()
            for hash, instant, paths in queries.commits_naming(self._views, scope, name):
                if instant > self.names[name] or not any(_is_at(path, name) for path in paths):
                    continue
                mined = self._mined(hash)
                for old, new in mined.renames if mined else ():
                    if _composed(new) == _composed(name) and old not in self.names:
                        self.names[old] = instant
                        waiting.append(old)
                yield hash

    def _uncommitted(
        self, scope: Scope, commits: Sequence[Change], since: float = 0
    ) -> list[Change]:
        """The turns that edited the file, but for those of sessions that went on to commit it."""
        committed: dict[str, float] = {}
        for commit in commits:
            for tie in commit.ties:
                committed[tie.session] = max(commit.instant, committed.get(tie.session, 0))
        edits = queries.edits_named(self._views, scope, self.names)
        if not edits:  # It may be a folder.
            edits = queries.edits_inside(self._views, scope, next(iter(self.names)))
        latest = {
            edit.drawer: edit
            for edit in edits
            if edit.instant > max(since, committed.get(edit.session, 0)) + 1
            and self._is_of_file(edit)
        }
        turns = with_ids(self._views, scope, list(latest))
        return [
            Change(
                edit.instant,
                [Tie("", edit.session, id, "files")],
                turns[id],
                message=turns[id].title or "",
            )
            for id, edit in reversed(latest.items())
        ]

    def _is_of_file(self, edit: Edit) -> bool:
        """A session may have been in a folder below the project's top, or in another checkout."""
        path, whole = self._in_project(edit), _composed(edit.path)
        return any(
            _is_at(path, name)
            or (
                "/" in name
                and whole.endswith(f"/{name}")
                and (path == whole or name.endswith(f"/{path}"))
            )
            for name in (_composed(name) for name, end in self.names.items() if edit.instant <= end)
        )

    # ---- Lines

    def _blame(self, path: str, tracked: str, first: int, last: int) -> git.Blame | None:
        """None where git cannot tell, so that the whole file has to stand for the lines."""
        is_placed = self._target.whole is not None
        cause = "there is no checkout of it here" if is_placed else "its checkout is not known"
        if self._top and os.path.isdir(self._top / path):  # noqa: PTH112
            raise UsageError(f"{path} is a folder, which has no lines")
        if self._top and is_file(file := self._top / path):
            with file.open("rb") as lines:
                if first > (length := sum(1 for _ in lines)):
                    raise UsageError(f"{path} has only {counted(length, 'line')}")
            try:
                return git.blame(self._top, tracked, first, min(last, length))
            except GitError as error:
                cause = str(error)
        self.notices.append(
            f"This is about the whole file, since its lines cannot be traced: {cause}."
        )
        return None

    def _of_lines(self, scope: Scope, blamed: git.Blame, history: git.FileHistory) -> list[Change]:
        changes = self._of_hashes(blamed.hashes)
        if blamed.is_uncommitted and self._top:
            newest = read_commits(self._top, history.hashes[:1])
            since = max((commit.authored.timestamp() for commit in newest), default=0)
            edits = self._uncommitted(scope, [], since)
            changes += edits
            self.notices.append(
                "Not committed yet. "
                + ("These turns have" if edits else "No known turn has")
                + " edited the file since its last commit."
            )
        return sorted(changes, key=lambda change: -change.instant)


def _likeness(change: Change) -> tuple[float, str]:
    """What a rebase keeps of a commit."""
    return change.instant, change.subject


def _is_at(path: str, name: str) -> bool:
    """Whether a path is that of a file, or lies in that folder."""
    return relative(_composed(path), _composed(name)) is not None
