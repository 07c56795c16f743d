"""The commits and branches of a git repository. Neither brings back what was purged."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Self
from zlib import crc32

from msgspec.structs import replace

from palacelog.ledger.drafts.base import Draft, Entry, Live, Marks
from palacelog.ledger.events import BranchSeen, CommitMined, EditMade, ForgetSet, MoveMade, PinSet
from palacelog.ledger.kept_out import KeptOut
from palacelog.ledger.marks import is_all_purged
from palacelog.text.names import make_id

# Stored marks depend on it. Twelve bits tell apart the commits of one second, and confirm no guess
# at a subject.
_SUBJECT_BITS = 0xFFF


def lasting_id(commit: CommitMined, authored: datetime) -> str:
    """What a commit keeps through a rebase. A purge marks it along with the commit's own id."""
    check = crc32(commit.subject.encode(errors="replace")) & _SUBJECT_BITS
    return make_id("authored", int(authored.timestamp()), check)


class CommitDraft(Draft, frozen=True, kw_only=True):
    commit: CommitMined
    authored: datetime
    earlier: tuple[str, ...] = ()
    """The drawers of the same commit under other hashes. What the user did to them holds for it."""
    retold: tuple[str, ...] = ()
    """The drawers of commits whose messages it repeats, as a squash does."""
    lasting: str = ""

    def screened(self, kept_out: KeptOut, removed: Counter[str]) -> Self:
        lasting = lasting_id(self.commit, self.authored)
        return replace(Draft.screened(self, kept_out, removed), lasting=lasting)

    def entries(self, live: Live) -> Iterator[Entry]:
        commit = self.commit
        is_marked = Marks(commit.id, live).is_whole or Marks(self.lasting, live).is_whole
        is_held = isinstance(live(commit.key), CommitMined)
        if is_held or not (is_marked or is_all_purged(commit.message)):
            yield Entry(commit, self.authored)
            yield from map(Entry, self._inherited(live))

    def _inherited(self, live: Live) -> Iterator[ForgetSet | EditMade | MoveMade | PinSet]:
        id = self.commit.id
        for kind in (ForgetSet, EditMade, MoveMade, PinSet):
            others = (*self.earlier, *(self.retold if kind in (ForgetSet, MoveMade) else ()))
            stated = (live(kind.key_of(other)) for other in others)
            held = next((payload for payload in stated if isinstance(payload, kind)), None)
            if live(kind.key_of(id)) is not None and isinstance(live(self.commit.key), CommitMined):
                continue  # The user has said something else of this one.
            if isinstance(held, ForgetSet):
                yield ForgetSet(id=id, follows=held.follows or held.id)
            elif isinstance(held, EditMade | MoveMade | PinSet):
                yield replace(held, id=id)


class BranchDraft(Draft, frozen=True, kw_only=True):
    """Its id is made of its name, once that has been filtered."""

    branch: BranchSeen
    is_purged: bool = False

    def screened(self, kept_out: KeptOut, removed: Counter[str]) -> Self:
        return replace(self, is_purged=bool(kept_out.purged.spans(self.branch.name)))

    def entries(self, live: Live) -> Iterator[Entry]:
        if not self.is_purged:
            id = make_id("branch", self.branch.project, self.branch.name)
            yield Entry(replace(self.branch, id=id))
