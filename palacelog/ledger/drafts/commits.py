"""A commit of a git repository."""

from collections.abc import Iterator
from datetime import datetime

from palacelog.ledger.drafts.base import Draft, Entry, Live
from palacelog.ledger.events import CommitMined


class CommitDraft(Draft, frozen=True, kw_only=True):
    commit: CommitMined
    authored: datetime

    def entries(self, live: Live) -> Iterator[Entry]:
        yield Entry(self.commit, self.authored)
