import json
import shutil
import subprocess
import unicodedata
from datetime import UTC, datetime

import pytest

from palacelog import NotFoundError, Palace, UsageError
from palacelog.mcp.endpoint import Offer
from palacelog.mcp.toolset import Toolset
from palacelog.text.labels import count_tokens, without_framed
from palacelog.worker.routes import ROUTES
from tests.hook_support import Session
from tests.support import prose, write

ASKED = "Payments time out at the bank, so please cap the retries"
REASON = "I capped them at three, because the bank locks a card on the fourth try."
SUBJECT = "Cap payment retries"


class Project:
    """A repository, and sessions that work in it by one clock."""

    def __init__(self, folder, palace, monkeypatch):
        self.top, self.chats = folder / "orchard", folder / "chats"
        self.palace, self._monkeypatch, self._seconds = palace, monkeypatch, 0
        self.chats.mkdir()
        write(self.top, {"README.md": "Orchard\n"})
        self.git("init", "-b", "main")
        self.first = self.commit("Start the orchard")
        monkeypatch.chdir(self.top)

    def git(self, *arguments):
        self._seconds += 5
        when = datetime(2026, 1, 5, 10, *divmod(self._seconds, 60), tzinfo=UTC).isoformat()
        for name in ("AUTHOR", "COMMITTER"):
            self._monkeypatch.setenv(f"GIT_{name}_DATE", when)
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        done = subprocess.run(command, cwd=self.top, check=True, capture_output=True, text=True)
        return done.stdout.strip()

    def commit(self, message, files=None):
        write(self.top, files or {})
        self.git("add", "-A")
        self.git("commit", "-m", message)
        return self.git("rev-parse", "HEAD")

    def turn(self, id, prompt, reply, files=None, commit=None):
        session = Session(self.chats, id, self.top)
        session.is_hooked, session.count, hash = False, self._seconds + 1, None
        session.prompt(prompt)
        for path in files or {}:
            session.tool("Edit", {"file_path": str(write(self.top, files) / path)})
        if commit:
            self._seconds = session.count
            hash = self.commit(commit)
            printed = f"[main {hash[:7]}] {commit}\n 1 file changed"
            session.tool("Bash", {"command": f'git commit -am "{commit}"'}, printed)
        session.reply(reply)
        self._seconds = max(session.count, self._seconds) + 20
        return hash

    def mine(self, *modes):
        for mode in modes or ("convos", "git"):
            self.palace.mine(self.chats if mode == "convos" else self.top, mode)
        return self.palace


@pytest.fixture
def project(palace, tmp_path, monkeypatch):
    return Project(tmp_path, palace, monkeypatch)


@pytest.fixture
def capped(project):
    """The hash of a commit that was asked for in one turn, and made in a later one."""
    project.turn("s1", "What does the README say about plums?", "It says nothing of plums.")
    project.turn("s1", ASKED, REASON, {"pay/retry.py": "import bank\nLIMIT = 3\n"})
    return project.turn("s1", "commit it", "Committed.", commit=SUBJECT)


def hashes(found):
    return [commit.commit for commit in found.commits]


def test_a_commit_leads_to_the_request_and_the_reasoning(cli, project, capped):
    palace = project.mine()

    for target in (capped[:7], capped.upper(), "HEAD", "main", "pay/retry.py:2", "pay"):
        found = palace.why(target)
        (reason,) = found.reasons
        assert (hashes(found), found.sessions, reason.tie) == ([capped], ["s1"], "hash")
        assert (reason.request.text, reason.reasoning[0].text) == (ASKED, REASON)
        assert ASKED in palace.drawer(reason.request.id).text
        assert "plums" not in found.text
    assert set(cli("why", "HEAD", "--json").json) >= {"commits", "sessions", "drawers"}
    assert "git printed its hash" in cli("why", "HEAD").out
    assert hashes(palace.session("s1")) == [capped]
    assert hashes(palace.why(palace.why("HEAD").commits[0].short_id)) == [capped]


def test_the_tool_and_the_route_give_the_same_answer(project, capped, tmp_path):
    palace = project.mine()

    text = Toolset(Offer()).call(lambda: palace, "why", {"target": "pay/retry.py"}).texts[0]
    with Palace(inside=tmp_path) as elsewhere:
        found = ROUTES["GET /api/why"](elsewhere, "retry.py:2", str(project.top / "pay"))

    assert found.text in text
    assert REASON in found.text
    assert REASON not in without_framed(text)


def test_a_go_ahead_leads_back_to_what_was_proposed(project):
    proposal = "I would cap them at three, because the bank locks a card on the fourth try."
    project.turn("s1", ASKED, proposal)
    project.turn("s1", "yes, do it", "Done.", {"retry.py": "LIMIT = 3\n"}, SUBJECT)

    found = project.mine().why("HEAD")

    assert found.reasons[0].request.text == ASKED
    assert found.reasons[0].reasoning[0].text == proposal
    assert "yes, do it" in found.text


def test_a_remark_during_the_work_comes_with_the_request_before_it(project):
    session = Session(project.chats, "s1", project.top)
    session.is_hooked = False
    session.prompt(ASKED)
    remark = {"type": "queued_command", "commandMode": "prompt", "prompt": "Is the wifi slow here?"}
    line = {"type": "attachment", "uuid": "q", "sessionId": "s1", "timestamp": session.now()}
    with session.transcript.open("a", encoding="utf-8") as file:
        file.write(json.dumps({**line, "attachment": remark}) + "\n")
    session.tool("Edit", {"file_path": str(project.top / "retry.py")})
    session.reply(REASON)

    (reason,) = project.mine().why("retry.py").reasons
    assert (reason.earlier.text, reason.request.text) == (ASKED, remark["prompt"])


def test_a_terse_request_is_explained_by_the_reply_that_it_picks_from(project):
    review = "1. The log is noisy.\n2. Payment retries have no cap, and the bank locks the card."
    project.turn("s1", "Review the payment module", review)
    project.turn("s1", "Mend the card thing", "Done.", {"retry.py": "LIMIT = 3\n"}, SUBJECT)

    assert project.mine().why("HEAD").reasons[0].reasoning[0].text == review


def test_a_commit_of_two_pieces_of_work_is_explained_by_that_of_the_file(project):
    project.turn("s1", ASKED, REASON, {"retry.py": "LIMIT = 3\n"})
    project.turn("s1", "Send receipts in Polish too", "They are translated.", {"mail.py": "pl\n"})
    project.turn("s1", "commit", "Committed.", commit="Mend payments")
    palace = project.mine()

    assert palace.why("retry.py:1").reasons[0].request.text == ASKED
    assert "Polish" in palace.why("mail.py:1").reasons[0].request.text


def test_each_line_has_its_own_commit(project, capped):
    later = project.commit(
        "Wait between tries", {"pay/retry.py": "import bank\nLIMIT = 3\nW = 2\n"}
    )
    palace = project.mine()

    assert hashes(palace.why("pay/retry.py:2")) == [capped]
    assert hashes(palace.why("pay/retry.py:3:5")) == [later]
    assert hashes(palace.why("pay/retry.py#L2-L9")) == [later, capped]
    assert hashes(palace.why("HEAD~2")) == [project.first]
    assert "No session is tied to it" in palace.why("HEAD~2").text


@pytest.mark.parametrize("was_mined", [True, False])
@pytest.mark.parametrize("is_pruned", [True, False])
def test_a_rebase_changes_the_hash_and_keeps_the_reasons(project, was_mined, is_pruned):
    project.git("switch", "-c", "retries")
    old = project.turn("s1", ASKED, REASON, {"retry.py": "LIMIT = 3\n"}, SUBJECT)
    if was_mined:
        project.mine()
    project.git("switch", "main")
    project.commit("Describe the plums", {"README.md": "Plums\n"})
    project.git("rebase", "main", "retries")
    new = project.git("rev-parse", "HEAD")
    if is_pruned:
        project.git("reflog", "expire", "--expire=all", "--all")
        project.git("gc", "--prune=now")
    palace = project.mine()

    for target in (new, old[:7], "retry.py", "retry.py:1"):
        found = palace.why(target)
        assert (hashes(found), found.sessions) == ([new], ["s1"]), target
        assert ASKED in found.text
    assert "rewritten" in palace.why(old).notices[0]


@pytest.mark.parametrize("has_checkout", [True, False])
def test_a_rename_is_followed_and_a_new_file_of_the_old_name_is_not(project, capped, has_checkout):
    project.git("mv", "pay/retry.py", "pay/limits.py")
    renamed = project.commit("Name the module for its limits")
    project.turn("s2", "Retry the mailer", "It retries.", {"pay/retry.py": "mail\n"}, "Retry mail")
    palace = project.mine()
    if not has_checkout:
        shutil.rmtree(project.top / ".git")

    found = palace.why("pay/limits.py")

    assert (hashes(found), found.sessions) == ([renamed, capped], ["s1"])
    assert ASKED in found.text


def test_an_uncommitted_line_leads_to_the_turns_since_the_last_commit(project, capped):
    edited = {"pay/retry.py": "import bank\nLIMIT = 3\nW = 2\n"}
    project.turn("s2", "Wait a little between the tries", "It waits two seconds.", edited)

    found = project.mine().why("pay/retry.py:3")

    assert (found.commits, found.sessions) == ([], ["s2"])
    assert "It waits two seconds." in found.text
    assert "Not committed yet" in found.notices[0]


def test_a_commit_that_is_not_mined_comes_from_git_and_nothing_is_written(project, capped):
    project.commit("Rotate the key\n\n<private>It was plum-4471.</private>", {"key": "x"})
    palace = project.mine("convos")
    events = palace.status().events

    found = palace.why("HEAD~1")

    assert [(commit.commit, commit.live) for commit in found.commits] == [(capped, False)]
    assert ASKED in found.text
    assert "--mode git" in found.notices[0]
    assert "plum-4471" not in repr(palace.why("HEAD"))
    assert palace.status().events == events


@pytest.mark.parametrize("lacking", ["git", "repository"])
def test_sessions_alone_answer(project, capped, tmp_path, monkeypatch, lacking):
    palace = project.mine("convos")
    if lacking == "git":
        monkeypatch.setenv("PATH", str(tmp_path))
    else:
        monkeypatch.chdir(tmp_path)
        shutil.rmtree(project.top)

    for target in ("pay/retry.py", "pay/retry.py:2", "retry.py", "pay/", capped[:7]):
        found = palace.why(target)
        assert (found.commits, found.sessions) == ([], ["s1"]), target
        assert ASKED in found.text
    assert "whole file" in palace.why("pay/retry.py:2").notices[-1]


def test_a_path_may_be_spelt_in_any_way(project, monkeypatch):
    path = "src/caf\u00e9 [1].py"
    hash = project.turn("s1", ASKED, REASON, {path: "LIMIT = 3\n"}, SUBJECT)
    project.commit("Add a namesake", {"src/caf\u00e9 1.py": "other\n"})
    palace = project.mine()
    monkeypatch.chdir(project.top / "src")

    for target in (
        path.removeprefix("src/"),
        f"../{path}:1",
        unicodedata.normalize("NFD", f"../{path}:1"),
        "..\\" + path.replace("/", "\\"),
        "C:\\work\\orchard\\" + path.replace("/", "\\") + ":1",
        project.top / path,
    ):
        assert hashes(palace.why(target)) == [hash], target


def test_a_file_of_the_same_name_elsewhere_is_no_answer(project, tmp_path):
    project.turn("s1", ASKED, REASON, {"docs/README.md": "Three\n"})
    other = Session(project.chats, "s2", "/gone/press")
    other.is_hooked = False
    other.turn("Describe the press", "It is described.", "README.md")

    found = project.mine().why("README.md")

    assert (hashes(found), found.sessions) == ([project.first], [])


@pytest.mark.parametrize("budget", [50, 120, 400, 1500])
def test_the_answer_keeps_to_its_budget_and_quotes_word_for_word(project, budget):
    for n in range(8):
        said = (f"{prose(n, 200)}\n\n{'果园' * 99}", prose(n + 10, 300))
        project.turn(f"s{n}", *said, {"retry.py": f"{n}\n"}, f"Tune the limit, take {n}")

    found = project.mine().why("retry.py", budget=budget)

    assert 0 < count_tokens(found.text) == found.tokens <= budget
    assert len(found.commits) == 8
    assert sum(hash[:8] in found.text for hash in hashes(found)) == 8 - found.omitted
    texts = {drawer.id: drawer.text for drawer in found.drawers}
    quotes = [q for reason in found.reasons for q in (reason.request, *reason.reasoning) if q]
    assert all(quote.text in texts[quote.id] for quote in quotes)
    assert quotes or budget < 400


@pytest.mark.parametrize("erase", ["forget", "purge"])
def test_git_does_not_bring_back_what_was_erased(project, capped, erase):
    palace = project.mine()
    found = palace.why("HEAD")

    getattr(palace, erase)(found.reasons[0].request.id)
    assert ASKED not in repr(palace.why("HEAD"))
    getattr(palace, erase)(found.commits[0].id)
    assert SUBJECT not in repr(palace.why("pay/retry.py"))
    project.git("commit", "--amend", "--no-edit")

    assert SUBJECT not in repr(palace.why("pay/retry.py:2"))
    with pytest.raises(NotFoundError, match="forgotten"):
        palace.why("HEAD")


def test_git_tells_nothing_of_an_excluded_project(configure, project):
    project.palace.save("A note.")
    configure(exclude_projects=[str(project.top)])

    with Palace() as palace, pytest.raises(NotFoundError, match="excluded"):
        palace.why("HEAD")


def test_a_confidential_repository_is_explained_only_inside_it(
    configure, project, capped, tmp_path
):
    project.mine()
    configure(confidential_wings=["orchard"])

    with Palace() as inside, Palace(inside=tmp_path) as outside:
        assert ASKED in inside.why("HEAD").text
        for target in (capped, "pay/retry.py", project.top / "pay/retry.py"):
            with pytest.raises(NotFoundError):
                outside.why(target)
        with pytest.raises(NotFoundError, match="confidential"):
            outside.why("HEAD", folder=project.top)


@pytest.mark.parametrize(
    ("target", "error", "cause"),
    [
        (" ", UsageError, "is empty"),
        ("a\0b", UsageError, "control character"),
        ("README.md:0", UsageError, "counted from 1"),
        ("README.md:9", UsageError, "has only 1 line"),
        (".", UsageError, "inside the repository"),
        ("HEAD~9", NotFoundError, "knows a commit 'HEAD~9'"),
        ("--output=x", NotFoundError, "knows a path or commit"),
        ("*", NotFoundError, "knows a path or commit"),
        ("x" * 300, NotFoundError, "knows a path or commit"),
    ],
)
def test_what_names_nothing_is_refused_with_the_cause(project, target, error, cause):
    with pytest.raises(error, match=cause):
        project.mine("git").why(target)
