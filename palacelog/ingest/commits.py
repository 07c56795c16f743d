"""Mining the commits of a git repository."""

from pathlib import Path

from palacelog.ingest.batch import Destination, Tally
from palacelog.ledger.drafts.commits import CommitDraft
from palacelog.ledger.events import CommitMined
from palacelog.ledger.store import Ledger
from palacelog.services.projects import Projects
from palacelog.settings import Settings
from palacelog.sources.git.commits import read_commits
from palacelog.sources.git.run import run_git


def mine_commits(
    ledger: Ledger, settings: Settings, tally: Tally, path: Path, to: Destination
) -> None:
    location = Projects(ledger, settings.confidential_wings).enter(path, to.wing).project.location
    tally.state(location)
    hashes = run_git(path, "rev-list", "--reverse", "--branches").decode().split()
    for commit in read_commits(path, hashes):
        payload = CommitMined(
            id=CommitMined.id_of(commit.hash),
            wing=to.wing or location.wing,
            room=to.room,
            project=location.project,
            hash=commit.hash,
            parents=commit.parents,
            author=commit.author,
            committed_at=commit.committed.isoformat(),
            message=commit.message,
            paths=commit.paths,
            renames=commit.renames,
        )
        draft = CommitDraft(commit=payload, authored=commit.authored)
        tally.add(draft, commit.hash, len(commit.message))
