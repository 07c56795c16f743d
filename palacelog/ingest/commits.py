"""Mining the commits of a git repository, and what became of those that were mined before."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from palacelog.errors import UsageError
from palacelog.ingest.batch import Destination, Tally
from palacelog.ingest.branches import Branches, Fate, commits_by_branch, fates
from palacelog.layout import Layout
from palacelog.ledger.drafts.base import Marks
from palacelog.ledger.drafts.commits import BranchDraft, CommitDraft
from palacelog.ledger.events import (
    BranchSeen,
    CommitMined,
    ConversationMined,
    ForgetSet,
    MoveMade,
    ProjectLocated,
    Retracted,
    ToolUsed,
    WingRenamed,
)
from palacelog.ledger.machine import machine_id
from palacelog.ledger.renamings import Renamings
from palacelog.ledger.store import Ledger
from palacelog.results import Progress
from palacelog.services.gate_in import EXCLUDED, PAUSED, TWO_CONFIDENTIAL, GateIn
from palacelog.services.paused_turns import PausedTurns
from palacelog.services.projects import Projects
from palacelog.services.sites import Sites
from palacelog.settings import Settings
from palacelog.sources.files.repository import Checkout, first_commit, normalise_remote, remote_url
from palacelog.sources.git.commits import Commit, read_commits
from palacelog.sources.git.merges import Trunk
from palacelog.sources.git.refs import Refs, repository_at
from palacelog.text.labels import counted
from palacelog.text.names import make_id

# Judged: a commit with more paths imports or reformats, and says little of any one of them.
_MAX_PATHS = 1000
_MAX_MESSAGE_LENGTH = 1_000_000  # As for a note.
# Judged: a shorter message turns up inside others by chance.
_TELLING_LENGTH = 20
_WITHHELD = {
    EXCLUDED: "it changes an excluded folder",
    PAUSED: "it was made during a pause",
    TWO_CONFIDENTIAL: "it changes two confidential projects",
}


class _Filed(NamedTuple):
    payload: CommitMined
    commit: Commit


class CommitMiner:
    """One mine of one repository."""

    def __init__(
        self,
        ledger: Ledger,
        layout: Layout,
        settings: Settings,
        tally: Tally,
        path: Path,
        to: Destination,
    ) -> None:
        if to.extract:
            raise UsageError("--extract is for files and chats; a commit's message is kept whole")
        self._ledger = ledger
        self._settings = settings
        self._tally = tally
        self._to = to
        self._checkout = repository_at(path)
        self._top = str(self._checkout.top)
        self._clone = make_id("clone", machine_id(layout), self._checkout.shared)
        self._sites = Sites(ledger, settings)
        self._gate = GateIn(layout, ledger, settings, self._sites.at)
        self._location: ProjectLocated | None = None
        self._paused = PausedTurns(ledger)

    def run(self, limit: int, progress: Progress, *, is_automatic: bool = False) -> None:
        """File the newest `limit` commits. An automatic mine leaves out what was undone."""
        tally, notices = self._tally, self._tally.report.notices
        if self._gate.is_excluded(self._top):
            tally.skip(self._checkout.top.name, "its project is excluded")
            return
        refs = Refs(self._checkout, self._gate.is_excluded)
        hashes = refs.newest(limit + 1)
        if not hashes:
            notices.append(f"{self._top} has no commits yet.")
            return
        if hashes[limit:]:
            notices.append(f"Only the newest {limit:,} commits are read; see `max_commits`.")
        if refs.shallow:
            notices.append("This is a shallow clone. After `git fetch --unshallow`, mine it again.")
        self._project, self._wing = self._project_and_wing()
        trunk = Trunk(refs)
        branches, filed = Branches(refs, trunk), self._filed()

        listed = hashes[:limit][::-1]
        due = [hash for hash in listed if self._is_due(hash, filed, refs, is_automatic)]
        new = read_commits(self._checkout.top, due, progress)
        # Where a shallow clone is cut off, a commit seems to add every file.
        new = [c._replace(paths=(), renames=()) if c.hash in refs.shallow else c for c in new]
        became = self._fates(refs, trunk, filed, set(hashes), new)
        self._file(new, filed, became, branches.owners())
        reread = set(due)
        for hash in listed:
            if hash in filed and hash not in reread:
                self._refile(filed[hash])
        self._record_fates(filed, became)
        self._record_branches(branches, filed, became)

    def _project_and_wing(self) -> tuple[str, str]:
        """The project, and the wing that its sessions go to. A stated wing becomes that."""
        site, checkout = self._sites.at(self._top), self._checkout
        stated = None if site.is_confidential else self._to.wing
        if checkout.top == checkout.shared:
            project, wing = _of_bare(checkout, self._ledger.all_live(ProjectLocated))
            is_confidential = site.is_confidential or self._sites.is_confidential(wing)
            return (
                project,
                site.wing if site.is_confidential else wing if is_confidential else stated or wing,
            )
        if stated or not site.location:
            projects = Projects(self._ledger, self._settings.confidential_wings)
            location = projects.enter(checkout.top, stated).project.location
        else:
            location = site.location
        self._location = location
        self._tally.state(location)
        if self._to.wing and not stated and self._to.wing != site.wing:
            self._tally.report.notices.append(
                f"The project is confidential, and stays in {site.wing}."
            )
        return location.project, stated or site.wing

    def _filed(self) -> dict[str, _Filed]:
        events = self._ledger.live_mentioning(CommitMined, self._project)
        return {
            payload.hash: _Filed(payload, _as_commit(payload, header.happened_at))
            for _, header, payload in events
            if isinstance(payload, CommitMined)
        }

    def _is_due(
        self, hash: str, filed: Mapping[str, _Filed], refs: Refs, is_automatic: bool
    ) -> bool:
        """Whether a commit that a branch has must be read from git."""
        if held := filed.get(hash):
            commit = held.payload
            if commit.successor:  # Another clone may not have heard of its successor yet.
                return commit.clone == self._clone
            return bool(commit.fate) or not (commit.parents or commit.paths or hash in refs.shallow)
        id = CommitMined.id_of(hash)
        value = self._ledger.value(CommitMined.key_of(id))
        if isinstance(value, CommitMined):  # A fork has it, and a commit is one drawer.
            self._tally.report.unchanged += 1
            return False
        if Marks(id, self._ledger.value).is_whole:
            self._tally.ignored["it was purged"] += 1
            return False
        return not (is_automatic and isinstance(value, Retracted))

    def _fates(
        self,
        refs: Refs,
        trunk: Trunk,
        filed: Mapping[str, _Filed],
        reached: set[str],
        new: Sequence[Commit],
    ) -> dict[str, Fate]:
        """Only the clone that a commit was read from can tell that it was dropped."""
        unlisted = {
            hash: held
            for hash, held in filed.items()
            if hash not in reached and held.payload.fate in (None, "dropped")
        }
        present = refs.present(unlisted)
        pruned = (h for h, held in unlisted.items() if held.payload.clone == self._clone)
        gone = refs.unreached(present) | (set(pruned) - present.keys())
        lost = {hash: held.commit for hash, held in unlisted.items() if hash in gone}
        of_branches = {hash for hash in lost if filed[hash].payload.branch}
        kept = (held.commit for hash, held in filed.items() if hash in reached)
        stored = [c._replace(message=self._ledger.filtered(c.message)) for c in new if lost]
        return {
            hash: fate
            for hash, fate in fates(refs, trunk, lost, of_branches, kept, stored).items()
            if fate.successor or filed[hash].payload.clone == self._clone
        }

    def _file(
        self,
        new: Sequence[Commit],
        filed: Mapping[str, _Filed],
        became: Mapping[str, Fate],
        owners: Mapping[str, str],
    ) -> None:
        by_date, by_successor = defaultdict(list), defaultdict(list)
        for hash, (payload, old) in filed.items():
            by_date[old.authored].append(payload)
            if (fate := became.get(hash)) and fate.name == "rewritten":
                by_successor[fate.successor].append(payload)
        guarded = self._guarded(filed) if new else {}
        for commit in new:
            dated = by_date.get(commit.authored, [])
            stored = self._ledger.filtered(commit.message) if dated or guarded else commit.message
            subject = commit._replace(message=stored).subject
            same = [*by_successor[commit.hash], *(c for c in dated if c.subject == subject)]
            is_copy = any(other.message == stored for other in same)
            held = filed.get(commit.hash)
            before = held.payload if held else next(iter(same), None)
            if (wing := self._admit(commit, before, is_copy=is_copy)) is None:
                continue
            words = " ".join(stored.split())
            payload = self._payload(commit, wing, before, owners.get(commit.hash))
            draft = CommitDraft(
                commit=payload,
                authored=commit.authored,
                earlier=tuple(other.id for other in same if other.id != payload.id),
                retold=tuple(id for id, said in guarded.items() if said in words and not held),
            )
            self._tally.add(
                draft, commit.hash[:12], len(commit.message) + sum(map(len, payload.paths))
            )

    def _guarded(self, filed: Mapping[str, _Filed]) -> dict[str, str]:
        """The messages of the commits that were forgotten, or moved to another wing."""
        moves = (move for move in self._ledger.all_live(MoveMade) if move.wing)
        ids = {override.id for override in (*self._ledger.all_live(ForgetSet), *moves)}
        said = {c.id: " ".join(c.message.split()) for c, _ in filed.values() if c.id in ids}
        return {id: words for id, words in said.items() if len(words) >= _TELLING_LENGTH}

    def _admit(self, commit: Commit, before: CommitMined | None, *, is_copy: bool) -> str | None:
        """The wing that the gate gives a commit. One that it withholds is counted."""
        # A rebase during a pause adds no words, but an amend may.
        dates = [commit.authored] if is_copy else [commit.authored, commit.committed]
        is_paused = any(map(self._paused.touches_second, dates))
        paths = [*commit.paths, *(old for old, _ in commit.renames)]
        site = self._gate.admit_commit(self._top, paths, is_paused=is_paused)
        if isinstance(site, str):
            self._tally.ignored[_WITHHELD[site]] += 1
            return None
        if len(commit.message) > _MAX_MESSAGE_LENGTH:
            reason = f"its message is longer than {_MAX_MESSAGE_LENGTH:,} characters"
            self._tally.skip(commit.hash[:12], reason, failed=True)
            return None
        if site.is_confidential:
            self._bind(site.location)
            return site.wing
        is_staying = before and (self._sites.is_confidential(before.wing) or not self._to.wing)
        return before.wing if before and is_staying else self._wing

    def _bind(self, location: ProjectLocated | None) -> None:
        """Record that the project has a confidential part, or it could not read that wing."""
        if location and (own := self._location) and own.id == location.id:
            bound = tuple(sorted({*own.bound, *location.bound}))
            location = self._location = replace(own, bound=bound)
        if location:
            self._tally.state(location)

    def _payload(
        self, commit: Commit, wing: str, before: CommitMined | None, branch: str | None
    ) -> CommitMined:
        paths = commit.paths[:_MAX_PATHS]
        listed = set(paths)
        return CommitMined(
            id=CommitMined.id_of(commit.hash),
            wing=wing,
            room=self._to.room or (before.room if before else None),
            project=self._project,
            clone=self._clone,
            hash=commit.hash,
            parents=commit.parents,
            author=commit.author,
            committed_at=commit.committed.isoformat(),
            message=commit.message,
            paths=paths,
            renames=tuple(pair for pair in commit.renames if pair[1] in listed),
            more_paths=len(commit.paths) - len(paths),
            branch=branch or (before.branch if before else None),
        )

    def _refile(self, held: _Filed) -> None:
        """Put a commit that is filed already in the wing or the room that this mine states."""
        old, to = held.payload, self._to
        is_moved = to.wing and old.wing != self._wing
        wing = self._admit(held.commit, old, is_copy=True) if is_moved else old.wing
        new = replace(old, wing=wing or old.wing, room=to.room or old.room)
        if new == old:
            self._tally.report.unchanged += 1
        else:
            draft = CommitDraft(commit=new, authored=held.commit.authored)
            self._tally.add(draft, new.hash[:12], len(new.message))

    def _record_fates(self, filed: Mapping[str, _Filed], became: Mapping[str, Fate]) -> None:
        counts: dict[str, int] = defaultdict(int)
        for hash, fate in became.items():
            old, commit = filed[hash]
            if fate != (old.fate, old.successor):
                new = replace(old, fate=fate.name, successor=fate.successor, clone=self._clone)
                self._tally.note(CommitDraft(commit=new, authored=commit.authored))
                counts[fate.name] += 1
        if counts:
            told = ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
            total = counted(sum(counts.values()), "commit")
            self._tally.report.notices.append(f"No branch has {total} any more: {told}.")

    def _record_branches(
        self, branches: Branches, filed: Mapping[str, _Filed], became: Mapping[str, Fate]
    ) -> None:
        project = self._project
        seen = (payload for _, _, payload in self._ledger.live_mentioning(BranchSeen, project))
        held = {branch.name: branch for branch in seen if isinstance(branch, BranchSeen)}
        by_branch = defaultdict(set)
        for hash, (commit, _) in filed.items():
            if commit.branch and (fate := became[hash].name if hash in became else commit.fate):
                by_branch[commit.branch].add(fate)
        states = dict(branches.states(held, commits_by_branch(self._calls()), by_branch))
        for name, (state, tip) in states.items():
            if state:
                branch = BranchSeen(
                    id="", wing=self._wing, project=project, name=name, state=state, tip=tip
                )
                self._tally.note(BranchDraft(branch=branch))
            elif name in held:
                self._tally.state(Retracted(id=held[name].key))
        for name, branch in held.items():
            if name not in states and branch.wing != self._wing and self._to.wing:
                self._tally.note(BranchDraft(branch=replace(branch, wing=self._wing)))

    def _calls(self) -> Iterable[ToolUsed]:
        """The calls in this wing's sessions that printed a commit's hash, the earliest first."""
        ledger = self._ledger
        current = Renamings(ledger.all_live(WingRenamed)).current
        events = ledger.live_mentioning(ToolUsed, '"commits":[')
        for _, _, call in sorted(
            events, key=lambda e: datetime.fromisoformat(e.header.happened_at)
        ):
            if isinstance(call, ToolUsed):
                filing = call.place or ledger.live(ConversationMined, call.conversation)
                if filing and current(filing.wing) == current(self._wing):
                    yield call


def _of_bare(checkout: Checkout, locations: Sequence[ProjectLocated]) -> tuple[str, str]:
    """No session works in a bare repository, so it goes with a known checkout, or by its name."""
    url, first = remote_url(checkout), first_commit(checkout)
    remote = url and normalise_remote(url)
    for location in locations:
        is_related = location.remote in (remote or "", normalise_remote(str(checkout.top)))
        if is_related or (first and location.first_commit == first):
            return location.project, location.wing
    name = checkout.top.name.removesuffix(".git")
    wing = checkout.top.parent.name if name.startswith(".") else name
    return make_id("project", remote or first or checkout.top, 0), wing


def _as_commit(payload: CommitMined, authored: str) -> Commit:
    return Commit(
        hash=payload.hash,
        parents=payload.parents,
        author=payload.author,
        authored=datetime.fromisoformat(authored),
        committed=datetime.fromisoformat(payload.committed_at),
        message=payload.message,
        paths=payload.paths,
        renames=payload.renames,
    )
