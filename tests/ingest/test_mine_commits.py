import os
import shutil
import time

import pytest

from palacelog import Palace
from palacelog.errors import NotFoundError, SourceError
from palacelog.projections import runner
from tests.git_support import Repo
from tests.support import bytes_of, write

SECRET = "The vault opens with the marimba and the xylophone."


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "orchard")
    repo.commit("Plant the pears")
    return repo


def mined(palace, repo, **options):
    palace.mine(repo.folder, "git", **options)
    return {drawer.commit: drawer for drawer in palace.drawers() if drawer.kind == "commit"}


def titles(drawers):
    return sorted(drawer.title for drawer in drawers.values())


def rebase(repo, branch):
    repo.commit(f"Water the apples {repo.head[:6]}")
    repo.git("rebase", "main", branch)
    tip = repo.head
    repo.git("switch", "main")
    return tip


def test_a_commit_is_a_drawer_with_its_message_author_date_and_paths(palace, repo):
    repo.git("mv", "pears.txt", "fruit.txt")
    message = "Rename the list\n\nWe decided to use one list, because we always prefer it."
    repo.git("commit", "-m", message)
    drawer = mined(palace, repo)[repo.head]
    assert (
        drawer.text
        == f"{message}\n\nCommit {repo.head[:12]} by Test\nFiles: pears.txt -> fruit.txt"
    )
    assert (drawer.title, drawer.wing) == ("Rename the list", "orchard")
    assert drawer.time == repo.git("log", "-1", "--format=%aI")
    for path in ("pears.txt", "fruit.txt"):
        assert drawer.id in [hit.id for hit in palace.search("list", file=path)]
    assert "one list" not in palace.wake_up("orchard").text


def test_a_second_mine_adds_only_what_is_new_on_any_branch(palace, repo):
    palace.mine(repo.folder, "git")
    again = palace.mine(repo.folder, "git")
    assert (again.events, again.filed, again.unchanged) == (0, 0, 1)
    (hash,) = repo.branch("plums", "Graft the plums")
    assert palace.mine(repo.folder, "git", dry_run=True).filed == 1
    assert palace.mine(repo.folder, "git").filed == 1
    assert mined(palace, repo)[hash].branch == "plums"


def test_a_mine_can_be_undone_and_done_again_and_sync_leaves_it(palace, repo):
    palace.undo(palace.mine(repo.folder, "git").operation)
    assert palace.drawers() == []
    palace.mine(repo.folder)
    assert len(mined(palace, repo)) == 1
    (repo.folder / "pears.txt").unlink()
    write(repo.folder, {"figs.txt": "Figs need a wall."})
    palace.sync(apply=True, force=True)
    assert {drawer.source or drawer.kind for drawer in palace.drawers()} == {"commit", "figs.txt"}


def test_a_stated_wing_takes_the_commits_and_keeps_later_ones(palace, repo):
    mined(palace, repo)
    mined(palace, repo, wing="garden")
    repo.commit("Graft the plums")
    assert [drawer.wing for drawer in mined(palace, repo).values()] == ["garden"] * 2


@pytest.mark.parametrize("is_pruned", [False, True])
@pytest.mark.parametrize(
    "amend", [None, ["--no-edit"], ["-m", "Graft them all"], ["--no-edit", "--reset-author"]]
)
def test_a_rewritten_commit_is_shown_once_and_its_id_resolves(palace, repo, amend, is_pruned):
    (old,) = repo.branch("plums", "Graft the plums")
    id = mined(palace, repo)[old].id
    palace.pin(id)
    if amend:
        repo.git("switch", "plums")
        repo.git("commit", "--amend", *amend)
    new = repo.head if amend else rebase(repo, "plums")
    if is_pruned:
        repo.prune()
    drawers = mined(palace, repo)
    assert old not in drawers
    assert drawers[new].pinned
    assert (palace.drawer(id).commit, palace.drawer(id).live) == (old, False)
    assert palace.mine(repo.folder, "git").events == 0
    assert palace.verify().ok


def test_a_rebase_that_is_taken_back_brings_the_old_commit_back(palace, repo):
    (old,) = repo.branch("plums", "Graft the plums")
    mined(palace, repo)
    new = rebase(repo, "plums")
    mined(palace, repo)
    repo.git("branch", "-f", "plums", old)
    assert mined(palace, repo).keys() & {old, new} == {old}


def test_the_commits_of_a_deleted_branch_stay_and_say_what_became_of_them(palace, repo):
    squashed = repo.branch("plums", "Graft the plums", "Label the grafts")
    (dropped,) = repo.branch("figs", "Try some figs")
    mined(palace, repo)
    squash = repo.squash("plums", "New fruit (#4)")
    repo.git("branch", "-D", "plums", "figs")
    drawers = mined(palace, repo)
    assert [drawers[hash].label for hash in (*squashed, dropped)] == ["squashed"] * 2 + ["dropped"]
    assert f"Squashed into {squash[:12]}" in drawers[squashed[0]].text
    assert palace.mine(repo.folder, "git").events == 0


def test_commits_of_one_second_are_not_taken_for_each_other(palace, repo):
    repo.clock = iter(lambda: 1_780_000_000, None)
    first, second, third = (repo.commit(text, "a.txt") for text in ("One", "Two", "Three"))
    palace.purge([mined(palace, repo)[first].id])
    repo.git("reset", "--hard", "HEAD~")
    drawers = mined(palace, repo)
    assert first not in drawers
    assert (drawers[second].label, drawers[third].label) == (None, "dropped")


def test_a_clone_leaves_the_commits_of_another_alone(palace, repo, tmp_path):
    clone = Repo(repo.clone(tmp_path / "clone"))
    for each in (repo, clone):
        each.git("config", "remote.origin.url", "https://example.com/kai/orchard.git")
    (own,) = repo.branch("plums", "Graft the plums")
    mined(palace, repo)
    assert mined(palace, clone)[own].label is None
    assert palace.mine(repo.folder, "git").events == 0


def test_a_stale_clone_does_not_bring_back_a_rewritten_commit(palace, repo, tmp_path):
    (old,) = repo.branch("plums", "Graft the plums")
    stale = Repo(shutil.copytree(repo.folder, tmp_path / "stale"))
    mined(palace, stale)
    new = rebase(repo, "plums")
    for each in (repo, stale):
        assert mined(palace, each).keys() & {old, new} == {new}


def test_commits_and_branches_replay_alike_wherever_batches_end(palace, repo, monkeypatch):
    repo.branch("plums", "Graft the plums")
    repo.branch("figs", "Try some figs")
    mined(palace, repo)
    rebase(repo, "plums")
    repo.git("branch", "-D", "figs")
    palace.undo(palace.mine(repo.folder, "git").operation)
    drawers, digest = mined(palace, repo), palace.verify().digest
    for size in (1, 10_000):
        monkeypatch.setattr(runner, "BATCH_EVENTS", size)
        shutil.rmtree(palace.path / "derived")
        assert (mined(palace, repo), palace.verify().digest) == (drawers, digest)


@pytest.mark.parametrize("message", ["Fix", SECRET])
@pytest.mark.parametrize("removal", ["forget", "purge"])
def test_what_was_removed_does_not_come_back_under_a_new_hash(palace, repo, removal, message):
    (old,) = repo.branch("vault", message)
    getattr(palace, removal)([mined(palace, repo)[old].id])
    for _ in range(2):
        assert message not in titles(mined(palace, repo))
        rebase(repo, "vault")
    repo.squash("vault", f"Add the vault\n\n* {message}")
    assert SECRET not in str(mined(palace, repo))


@pytest.fixture
def rebased_twice(palace, repo):
    """The ids of one commit, oldest first."""
    (first,) = repo.branch("vault", SECRET)
    ids = [mined(palace, repo)[first].id]
    for _ in range(2):
        hash = rebase(repo, "vault")
        ids.append(mined(palace, repo)[hash].id)
    return ids


def test_a_forget_covers_a_commits_earlier_ids_until_it_is_undone(palace, rebased_twice):
    palace.forget(rebased_twice[-1])
    for id in rebased_twice:
        with pytest.raises(NotFoundError, match="forgotten"):
            palace.drawer(id)
    palace.undo()
    assert [palace.drawer(id).id for id in rebased_twice] == rebased_twice


def test_an_edit_covers_a_commits_earlier_ids(palace, rebased_twice):
    palace.edit(rebased_twice[-1], "Add a door")
    assert {palace.drawer(id).text for id in rebased_twice} == {"Add a door"}


def test_a_confidential_wing_covers_a_commits_earlier_ids(palace, configure, rebased_twice):
    then = palace.status().events
    palace.move(rebased_twice[-1], "cellar")
    configure(confidential_wings=["cellar"])
    with Palace() as outside:
        assert all(SECRET not in str(outside.drawers(known_at=n)) for n in range(1, then + 1))
        for id in rebased_twice:
            with pytest.raises(NotFoundError):
                outside.drawer(id)


def test_a_purge_erases_a_commit_under_its_earlier_hashes_too(palace, repo):
    repo.git("switch", "-c", "vault")
    repo.commit(f"Add a door\n\n{SECRET}", "door.txt")
    mined(palace, repo)
    repo.git("commit", "--amend", "-m", f"Add a gate\n\n{SECRET}")
    palace.purge([mined(palace, repo)[repo.head].id])
    assert titles(mined(palace, repo)) == ["Plant the pears"]
    assert b"marimba" not in bytes_of(palace.path)


def test_a_purged_wing_stays_empty(palace, repo):
    repo.branch("plums", "Graft the plums")
    mined(palace, repo)
    palace.purge(wing="orchard")
    assert b"plums" not in bytes_of(palace.path)
    assert mined(palace, repo) == {}


def test_messages_pass_the_privacy_filter(palace, repo):
    repo.commit("Open the gate\n\n<private>marimba</private>", "gate.txt")
    assert palace.mine(repo.folder, "git").removed
    assert b"marimba" not in bytes_of(palace.path)


def test_a_commit_of_a_pause_stays_out(palace, repo):
    repo.clock = None
    palace.pause()
    repo.branch("vault", SECRET)
    palace.resume()
    time.sleep(1)
    rebase(repo, "vault")
    assert palace.mine(repo.folder, "git").ignored == {"it was made during a pause": 1}
    assert len(palace.drawers()) == 2


def test_excluded_projects_folders_and_worktrees_stay_out(configure, repo, tmp_path):
    repo.commit(SECRET, "vault/code.txt", "open.txt")
    repo.branch("hidden", "Work in a hidden place")
    repo.git("worktree", "add", tmp_path / "private", "hidden")
    configure(exclude_projects=["orchard"])
    with Palace() as palace:
        assert palace.mine(repo.folder, "git").skipped[0].reason == "its project is excluded"
    configure(exclude_projects=["vault", str(tmp_path / "private")])
    with Palace() as palace:
        assert titles(mined(palace, repo)) == ["Plant the pears"]
        assert b"hidden" not in bytes_of(palace.path)


def test_a_commit_that_changes_a_confidential_project_goes_to_its_wing(configure, repo):
    write(repo.folder, {"clinic/palacelog.yaml": "wing: clinic\n"})
    repo.commit(SECRET, "clinic/notes.txt")
    configure(confidential_wings=["clinic"])
    with Palace() as palace:
        assert titles(mined(palace, repo)) == ["Plant the pears"]
        assert titles(mined(palace, repo, wing="garden")) == ["Plant the pears"]
    with Palace(inside=repo.folder / "clinic") as palace:
        assert [drawer.title for drawer in palace.drawers("clinic")] == [SECRET]


def test_a_remote_for_one_wing_gets_its_commits_and_branches(palace, repo, tmp_path):
    other = Repo(tmp_path / "vault")
    other.commit(SECRET)
    other.branch("marimba", "Tune it")
    mined(palace, other)
    hashes = mined(palace, repo).keys() & {repo.head}
    (remote := tmp_path / "remote").mkdir()
    palace.replicate(str(remote), "orchard", apply=True)
    with Palace(tmp_path / "replica") as replica:
        replica.replicate(str(remote), apply=True)
        assert {drawer.commit for drawer in replica.drawers()} == hashes
        assert b"marimba" not in bytes_of(replica.path)
        assert replica.mine(repo.folder, "git").filed == 0


def test_a_shallow_clone_gives_what_it_has_and_the_rest_later(palace, repo, tmp_path):
    hash = repo.commit("Graft the plums")
    clone = Repo(repo.clone(tmp_path / "shallow", "--depth=1"))
    assert "shallow" in palace.mine(clone.folder, "git").notices[0]
    assert "Files" not in mined(palace, clone)[hash].text
    clone.git("fetch", "--unshallow")
    drawers = mined(palace, clone)
    assert len(drawers) == 2
    assert drawers[hash].text.endswith("Files: plums.txt")


@pytest.mark.parametrize("option", ["--bare", "--filter=blob:none", "--filter=tree:0"])
def test_bare_and_partial_clones_give_their_commits(palace, repo, tmp_path, option):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("mv", "pears.txt", "fruit.txt")
    repo.commit("Rename the list", "fruit.txt")
    folder = repo.clone(tmp_path / "copies" / "orchard.git", option, "--no-checkout")
    assert palace.mine(folder, "git").wings == {"orchard": 2}
    assert palace.mine(folder, "git").events == 0
    repo.branch("plums", "Graft the plums")
    repo.git("remote", "add", "origin", repo.folder.as_uri())
    palace.mine(repo.folder, "git")
    assert palace.mine(folder, "git").filed == 0


def test_worktrees_and_subfolders_are_one_repository(palace, repo, tmp_path):
    repo.git("worktree", "add", "--detach", tmp_path / "other")
    Repo(tmp_path / "other").commit("Graft the plums", "src/plums.txt")
    assert palace.mine(tmp_path / "other" / "src", "git").wings == {"orchard": 2}
    assert palace.mine(repo.folder, "git").filed == 0


def test_no_repository_no_commits_and_no_git_are_each_named(palace, repo, tmp_path, monkeypatch):
    with pytest.raises(SourceError, match="not in a git repository"):
        palace.mine(write(tmp_path / "plain", {"a.txt": "A"}), "git")
    assert "no commits" in palace.mine(Repo(tmp_path / "empty").folder, "git").notices[0]
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SourceError, match="git is not installed"):
        palace.mine(repo.folder, "git")


def test_odd_commits_are_filed(palace, repo):
    paths = b"".join(b"M 644 inline vendor/f%d\ndata 0\n" % n for n in range(3000))
    commits = [
        ("Répare la clôture du verger à côté".encode("latin-1"), b"M 644 inline caf\xe9\ndata 0\n"),
        (b"", b'M 644 inline "@new\\nline"\ndata 0\n'),
        (b"@Change nothing", b""),
        (b"Vendor it", paths),
    ]
    stream = b"".join(
        b"commit refs/heads/odd\ncommitter Ren\xe9 <r@example.com> %d +0000\ndata %d\n%s\n%s"
        % (n, len(message), message, changes)
        for n, (message, changes) in enumerate(commits)
    )
    repo.git("fast-import", stdin=stream)
    repo.git("config", "log.showSignature", "true")
    repo.branch("plums", "Graft the plums")
    repo.git("merge", "--no-ff", "plums")
    texts = {drawer.title: drawer.text for drawer in mined(palace, repo).values()}
    assert texts["Vendor it"].endswith("and 2,980 more")
    assert texts[None].endswith("@new\nline")
    assert "Files" not in texts["@Change nothing"] + texts["Merge branch 'plums'"]
    assert "Répare la clôture du verger à côté" in texts
    assert palace.mine(repo.folder, "git").events == 0


def test_a_long_history_is_mined_from_its_newest_end(configure, repo, cli):
    repo.commit("Graft the plums")
    configure(max_commits=1)
    outcome = cli("mine", os.fspath(repo.folder), "--mode", "git")
    assert "Filed 1 commit;" in outcome.out
    assert "max_commits" in outcome.err
    repo.commit("Try some figs")
    with Palace() as palace:
        drawers = mined(palace, repo)
    assert titles(drawers) == ["Graft the plums", "Try some figs"]
    assert not any(drawer.label for drawer in drawers.values())
