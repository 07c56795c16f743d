"""Commits are tied to the turns that made them, and to no others."""

import os
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import NullPool, create_engine

from palacelog import Palace
from palacelog.projections import runner
from palacelog.projections.scope import EVERYTHING
from palacelog.projections.ties import commits_of_session, ties_of_commits
from tests.hook_support import Session

START = datetime(2026, 1, 5, 10, tzinfo=UTC)
DAY = 24 * 60
RETRY = "Retry uploads that time out"


def at(minute):
    return (START + timedelta(minutes=minute)).isoformat()


class Chat(Session):
    """A session whose turns happen at given minutes."""

    def __init__(self, folder, id, cwd):
        super().__init__(folder, id, cwd)
        self.is_hooked, self.minute = False, 0

    def now(self):
        return at(self.minute)

    def work(self, minute, prompt, *paths, run=None, output="", reply="Done."):
        self.minute = minute
        self.prompt(prompt)
        for path in paths:
            self.tool("Edit", {"file_path": f"{self.cwd}/{path}"})
        if run:
            self.tool("Bash", {"command": run}, output)
        self.reply(reply)
        return self


class Project:
    def __init__(self, folder, palace):
        self.palace, self.folder, self.chats = palace, folder / "orchard", folder / "chats"
        self.folder.mkdir()
        self.chats.mkdir()
        self.git(-30 * DAY, "init", "--initial-branch=main")
        self.commit(-30 * DAY, "Start", "LICENSE")

    def git(self, minute, *arguments, author="Dev"):
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), at(minute))
        who = ("-c", f"user.name={author}", "-c", "user.email=dev@example.com")
        command = ["git", "-C", self.folder, *who, *arguments]
        done = subprocess.run(command, env=os.environ | dates, check=True, capture_output=True)
        return done.stdout.decode()

    def commit(self, minute, message, *paths, author="Dev"):
        """Returns what git printed."""
        for path in (self.folder / name for name in paths):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                file.write(f"{minute} {message}\n")
        self.git(minute, "add", ".")
        return self.git(minute, "commit", "-m", message, author=author)

    def chat(self, id, cwd="/gone/orchard"):
        return Chat(self.chats, id, cwd)

    def mine(self):
        self.palace.mine(self.chats, mode="convos", wing="orchard")
        self.palace.mine(self.folder, mode="git", wing="orchard")
        return self.ties()

    def drawer(self, subject, **filters):
        found = self.palace.drawers(**filters)
        return next(drawer for drawer in found if drawer.commit and drawer.title == subject)

    def ties(self, **filters):
        found = self.palace.drawers(**filters)
        return {d.title: (d.session, d.tie) for d in found if d.commit and d.session}

    def sessions(self, subject):
        """All that went into a commit, the one that made it first."""
        commit = self.drawer(subject)
        (views,) = (self.palace.path / "derived").glob("views-*.db")
        with create_engine(f"sqlite:///{views}", poolclass=NullPool).connect() as connection:
            ties = ties_of_commits(connection, EVERYTHING, [commit.commit])[commit.commit]
            for tie in ties:
                assert commits_of_session(connection, EVERYTHING, tie.session) == [commit]
        return list(dict.fromkeys(tie.session for tie in ties))


@pytest.fixture
def project(palace, tmp_path):
    return Project(tmp_path, palace)


@pytest.fixture
def made(project):
    """One commit that the session `a` made, and mined."""
    printed = project.commit(1, RETRY, "src/upload.py")
    command = f'git commit -am "{RETRY}"'
    project.chat("a").work(0, "Make uploads retry", "src/upload.py", run=command, output=printed)
    project.mine()
    return project


def test_a_printed_hash_ties_a_commit_to_the_observation_of_its_turn(made):
    commit = made.drawer(RETRY)
    (observation,) = [drawer for drawer in made.palace.drawers() if drawer.kind == "observation"]

    assert (commit.session, commit.tie, commit.made_by) == ("a", "hash", observation.id)
    assert made.drawer("Start").session is None
    assert commit in made.palace.drawers(session="a")


def test_a_tie_survives_a_rebase(project):
    project.git(0, "switch", "-c", "retry")
    printed = project.commit(1, RETRY, "src/upload.py")
    project.chat("a").work(0, "Commit it", run=f"git commit -m '{RETRY}'", output=printed)
    project.git(5, "switch", "main")
    project.commit(5, "Add a logo", "logo.svg", author="Colleague")
    project.git(DAY, "rebase", "main", "retry")

    assert project.mine() == {RETRY: ("a", "message")}


def test_a_tie_survives_an_amend_that_rewords(made):
    made.git(DAY, "commit", "--amend", "-m", "Survive a flaky network")

    assert made.mine()["Survive a flaky network"] == ("a", "files")


def test_a_later_amend_does_not_take_a_commit_from_the_session_that_made_it(made):
    printed = made.git(DAY, "commit", "--amend", "--no-edit")
    made.chat("b").work(DAY, "Sign it", run="git commit --amend --no-edit", output=printed)

    assert made.mine() == {RETRY: ("a", "message")}
    assert made.sessions(RETRY) == ["a", "b"]


def test_a_colleagues_commit_that_a_session_only_picked_is_not_its(project):
    printed = project.commit(0, "Add a logo", "logo.svg", author="Colleague")
    project.chat("a").work(DAY, "Pick the logo", run="git cherry-pick logo", output=printed)

    assert project.mine() == {}


def test_a_squash_is_tied_by_the_subjects_that_it_lists(project):
    project.chat("a").work(0, "One", run="git commit -m 'Add the retry policy'")
    second = project.chat("b").work(60, "Two", run="git commit -m 'Use the retry policy'")
    second.work(70, "Three", run="git commit -m 'Test the retry policy'")
    listed = "\n\n".join(f"* {verb} the retry policy" for verb in ("Add", "Use", "Test"))
    project.commit(9 * DAY, f"Retries (#12)\n\n{listed}", "src/upload.py")

    assert project.mine() == {"Retries (#12)": ("b", "squash")}
    assert project.sessions("Retries (#12)") == ["b", "a"]


@pytest.mark.parametrize("command", ["gh pr create --body Why --title", "git commit -m"])
def test_a_squash_is_tied_by_its_title(project, command):
    project.chat("a").work(0, "Send it", run=f"{command} '{RETRY}'")
    project.commit(9 * DAY, f"{RETRY} (#12)", "src/upload.py")

    assert project.mine() == {f"{RETRY} (#12)": ("a", "squash")}


def test_a_squash_that_only_git_knows_of_has_the_turns_of_its_parts(project):
    project.git(0, "switch", "-c", "retry")
    project.commit(1, RETRY, "src/upload.py")
    project.commit(2, "Test the retries", "tests/test_upload.py")
    project.chat("a").work(0, "Make uploads retry", "src/upload.py", "tests/test_upload.py")
    project.mine()
    project.git(9 * DAY, "switch", "main")
    project.git(9 * DAY, "merge", "--squash", "retry")
    project.git(9 * DAY, "commit", "--no-edit")
    project.git(9 * DAY, "branch", "-D", "retry")

    assert project.mine()["Squashed commit of the following:"] == ("a", "squash")


@pytest.mark.parametrize(
    "reply",
    [
        f"A commit message:\n\n```\n{RETRY}\n\nThe network is flaky.\n```",
        f'Run this:\n```sh\ngit commit -am "{RETRY}"\n```',
        f"You could commit it as **{RETRY}**.",
    ],
)
def test_a_message_that_a_reply_proposed_ties_a_commit_made_by_hand(project, reply):
    project.chat("a").work(0, "What should I call this?", reply=reply)
    project.commit(3, RETRY, "src/upload.py")

    assert project.mine() == {RETRY: ("a", "message")}
    (exchange,) = [drawer for drawer in project.palace.drawers() if drawer.kind == "exchange"]
    assert project.drawer(RETRY).made_by == exchange.id


def test_a_reply_that_only_reports_a_commit_did_not_make_it(project):
    project.commit(0, RETRY, "src/upload.py")
    project.chat("a").work(3, "What is new?", reply=f"The last commit is `{RETRY}`.")

    assert project.mine() == {}


def test_a_subject_that_is_used_again_belongs_to_the_call_only_once(project):
    project.chat("a").work(0, "Go", "NEWS.md", run="git commit -am 'Update the change log'")
    project.commit(1, "Update the change log", "NEWS.md")
    project.commit(300, "Update the change log", "NEWS.md")
    project.mine()

    commits = [drawer for drawer in project.palace.drawers() if drawer.commit]
    assert [drawer.session for drawer in sorted(commits, key=lambda d: d.time)] == [None, "a", None]


def test_a_commit_by_hand_is_tied_to_the_edits_that_were_still_uncommitted(project):
    project.chat("a").work(0, "Make uploads retry", "src/upload.py", "src/policy.py")
    project.chat("b").work(5, "Reword the guide", "docs/guide.md")
    project.commit(20, "wip", "src/upload.py", "src/policy.py")
    project.commit(21, "more", "docs/guide.md")
    project.commit(40, "My own change", "src/upload.py")

    assert project.mine() == {"wip": ("a", "files"), "more": ("b", "files")}


def test_a_command_that_names_no_file_ties_by_its_time_and_words(project):
    project.chat("a").work(0, "Upgrade the yaml parser", run="npm install yaml@latest")
    project.commit(2, "Upgrade yaml parser", "package.json", "package-lock.json")
    project.commit(3, "Add a logo", "logo.svg")

    assert project.mine() == {"Upgrade yaml parser": ("a", "files")}


def test_edits_of_one_session_that_the_next_commits_name_both(project):
    project.chat("a").work(0, "Make uploads retry", "src/upload.py")
    project.chat("other", "/gone/copy").work(5, "Try another way", "src/upload.py")
    project.chat("b").work(60, "Commit this", run=f"git commit -am '{RETRY}'")
    project.commit(60, RETRY, "src/upload.py")

    assert project.mine() == {RETRY: ("b", "message")}
    assert project.sessions(RETRY) == ["b", "a"]


@pytest.mark.parametrize(("subject", "session"), [("wip", None), ("Retry slow uploads", "a")])
def test_parallel_sessions_on_one_file_are_told_apart_by_words_or_not_at_all(
    project, subject, session
):
    project.chat("a").work(0, "Retry the slow uploads", "src/client.py")
    project.chat("b").work(2, "Log every header", "src/client.py")
    project.commit(10, subject, "src/client.py")
    project.mine()

    assert project.drawer(subject).session == session


def test_a_file_of_the_same_name_in_another_folder_ties_nothing(project):
    project.chat("a").work(0, "Reword the readme", "docs/README.md", "web/index.js")
    project.commit(1, "Reword the readme", "README.md", "api/index.js")

    assert project.mine() == {}


@pytest.mark.parametrize("cwd", ["/gone/orchard/src", "C:\\Code\\orchard\\src"])
def test_a_session_in_a_folder_of_the_repository_is_found(project, cwd):
    project.chat("a", cwd).work(0, "Make uploads retry", "upload.py")
    project.commit(1, "wip", "src/upload.py")

    assert project.mine() == {"wip": ("a", "files")}


def test_colleagues_bots_and_merges_stay_untied(project):
    project.chat("a").work(0, "Make uploads retry", "src/upload.py", "src/policy.py", "deps.txt")
    project.git(0, "switch", "-c", "theirs")
    project.commit(1, "Tidy the policy", "src/policy.py", author="Colleague")
    project.commit(2, "Bump a dependency", "deps.txt", author="updater[bot]")
    project.git(3, "switch", "main")
    project.git(3, "merge", "--no-ff", "-m", "Make uploads retry soon", "theirs")
    project.commit(9, RETRY, "src/upload.py", "src/policy.py")

    assert project.mine() == {RETRY: ("a", "files")}


def test_ties_do_not_depend_on_what_arrives_first_or_on_batches(project, tmp_path, monkeypatch):
    chat = project.chat("a").work(0, "Make uploads retry", "src/upload.py")
    project.commit(30, "second", "src/upload.py")
    assert project.mine() == {"second": ("a", "files")}
    project.commit(10, "first", "src/upload.py")  # Dated earlier, so it took that edit.
    assert project.mine() == {"first": ("a", "files")}
    project.commit(31, "theirs", "src/policy.py", author="Colleague")
    project.mine()
    chat.work(25, "Once more", "src/upload.py", "src/policy.py")
    ties, live = project.mine(), project.palace.verify()

    assert ties == {"first": ("a", "files"), "second": ("a", "files")}
    assert live.problems == []
    for size in (1, 10_000):
        monkeypatch.setattr(runner, "BATCH_EVENTS", size)
        shutil.rmtree(project.palace.path / "derived")
        assert (project.ties(), project.palace.verify()) == (ties, live)
    with Palace(tmp_path / "other") as project.palace:
        project.palace.mine(project.folder, mode="git", wing="orchard")
        assert project.ties() == {}
        assert project.mine() == ties


@pytest.mark.parametrize("kind", ["exchange", "observation"])
def test_a_forgotten_turn_leaves_no_tie_until_that_is_undone(made, kind):
    before = made.palace.status().events
    made.palace.forget([d.id for d in made.palace.drawers() if d.kind == kind])

    assert made.ties() == made.ties(known_at=before) == {}
    made.palace.undo()
    assert made.ties() == {RETRY: ("a", "hash")}


@pytest.mark.parametrize("action", ["forget", "purge"])
def test_forgetting_or_purging_a_session_unties_its_commits_and_keeps_them(made, action):
    getattr(made.palace, action)(session="a")

    commit = made.drawer(RETRY)
    assert (commit.session, commit.tie, commit.made_by) == (None, None, None)


def test_a_proposal_that_was_edited_away_ties_nothing(project):
    project.chat("a").work(0, "Name it", reply=f"Commit it as `{RETRY}`.")
    project.commit(3, RETRY, "src/upload.py")
    project.mine()
    project.palace.edit(project.drawer(RETRY).made_by, "User: Name it")

    assert project.ties() == {}


@pytest.mark.parametrize("kind", ["exchange", "commit"])
def test_a_tie_never_crosses_wings(made, kind):
    moved = [drawer.id for drawer in made.palace.drawers() if drawer.kind == kind]
    made.palace.move(moved, wing="elsewhere")

    assert made.ties() == {}


def test_a_commit_has_no_session_before_the_palace_knew_the_turn(project):
    project.commit(1, RETRY, "src/upload.py")
    project.palace.mine(project.folder, mode="git", wing="orchard")
    before = project.palace.status().events
    project.chat("a").work(0, "Make uploads retry", "src/upload.py")

    assert project.mine() == project.ties(known_at=project.palace.status().events) != {}
    assert project.ties(known_at=before) == {}
    assert project.palace.search("retry uploads", known_at=before)[0].session is None


def test_a_commit_that_was_made_later_does_not_lengthen_its_session(project):
    project.chat("a").work(0, "Make uploads retry", "src/upload.py")
    project.palace.mine(project.chats, mode="convos", wing="orchard")
    (before,) = project.palace.sessions()
    project.commit(60, RETRY, "src/upload.py")

    assert project.mine() == {RETRY: ("a", "files")}
    (after,) = project.palace.sessions()
    assert (after.last, after.drawers) == (before.last, before.drawers)


def test_a_session_of_a_confidential_wing_is_not_named_outside_it(made, configure):
    before = made.palace.status().events
    made.palace.move([d.id for d in made.palace.drawers() if d.kind == "exchange"], wing="vault")
    configure(confidential_wings=["vault"])

    with Palace() as made.palace:
        assert made.drawer(RETRY).session is None
        assert made.drawer(RETRY, known_at=before).session is None


def test_what_hooks_heard_ties_a_commit_before_the_transcript_is_read(project, session):
    session.prompt("Make uploads retry")
    now = (datetime.now(UTC) - START) / timedelta(minutes=1)
    printed = project.commit(int(now), RETRY, "src/upload.py")
    project.palace.mine(project.folder, mode="git", wing="orchard")
    session.tool("Bash", {"command": "git commit -a --no-edit"}, printed)

    assert project.ties() == {RETRY: ("s1", "hash")}
