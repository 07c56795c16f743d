import pytest

from palacelog.projections.branches import branch_states, default_branches
from tests.git_support import Repo
from tests.hook_support import Session


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "orchard")
    repo.commit("Plant the pears")
    return repo


def states(palace, repo, wing="orchard", query=branch_states):
    palace.mine(repo.folder, "git")
    assert palace.mine(repo.folder, "git").events == 0
    return palace._services.runtime.read(lambda views: query(views, wing))


def fast_forward(repo):
    repo.git("merge", "--ff-only", "plums")


def merge(repo):
    repo.git("merge", "--no-ff", "plums", "-m", "Take the new fruit")


def rebase(repo):
    repo.commit("Water the apples")
    repo.git("cherry-pick", "main..plums")


def squash(repo):
    repo.commit("Water the apples")
    repo.squash("plums", "New fruit (#4)")


def squash_with_other_changes(repo):
    repo.commit("New fruit\n\n* Graft the plums\n* Label the grafts", "plums.txt")


@pytest.mark.parametrize("is_deleted", [False, True])
@pytest.mark.parametrize("is_mined_before", [False, True])
@pytest.mark.parametrize("way", [fast_forward, merge, rebase, squash, squash_with_other_changes])
@pytest.mark.slow
def test_a_branch_is_merged_in_any_of_the_usual_ways(
    palace, repo, way, is_mined_before, is_deleted
):
    repo.branch("plums", "Graft the plums", "Label the grafts")
    if is_mined_before:
        assert states(palace, repo) == {"plums": "unmerged"}
    way(repo)
    if is_deleted:
        repo.git("branch", "-D", "plums")
    assert states(palace, repo) == {"plums": "merged"}
    repo.prune()
    assert states(palace, repo) == {"plums": "merged"}


@pytest.mark.parametrize("is_mined_before", [False, True])
def test_a_deleted_branch_whose_work_is_nowhere_is_abandoned(palace, repo, is_mined_before):
    repo.branch("figs", "Try some figs")
    if is_mined_before:
        states(palace, repo)
    repo.commit("Do something else to the same file", "figs.txt")
    repo.git("branch", "-D", "figs")
    if is_mined_before:
        repo.prune()
    assert states(palace, repo) == {"figs": "abandoned"}


def test_nothing_is_said_of_a_branch_without_commits(palace, repo):
    repo.branch("fresh")
    repo.branch("gone")
    repo.git("branch", "-D", "gone")
    assert states(palace, repo) == {}
    repo.commit("Water the apples")
    assert states(palace, repo) == {}


def test_a_branch_that_goes_on_after_its_squash_is_unmerged(palace, repo):
    repo.branch("plums", "Graft the plums", "Label the grafts")
    squash(repo)
    assert states(palace, repo) == {"plums": "merged"}
    repo.git("switch", "plums")
    repo.commit("Stake the saplings")
    assert states(palace, repo) == {"plums": "unmerged"}


def test_work_that_lives_on_elsewhere_is_not_abandoned(palace, repo):
    (pushed,) = repo.branch("pushed", "Graft the plums")
    repo.branch("old", "Try some figs")
    states(palace, repo)
    repo.git("update-ref", "refs/remotes/origin/pushed", pushed)
    repo.git("branch", "-D", "pushed")
    repo.git("branch", "-m", "old", "new")
    assert states(palace, repo) == dict.fromkeys(["pushed", "old", "new"], "unmerged")


def test_the_remote_names_the_default_and_its_merges_count(palace, repo, tmp_path):
    repo.git("switch", "-c", "stable")
    clone = Repo(repo.clone(tmp_path / "clone"))
    clone.git("switch", "-c", "plums")
    clone.commit("Graft the plums on the north wall", "plums.txt")
    repo.clock = clone.clock
    repo.commit("Graft the plums on the north wall (#7)", "plums.txt")
    clone.git("fetch")
    assert states(palace, clone) == {"plums": "merged"}
    assert states(palace, clone, query=default_branches) == {"stable"}


def test_a_session_tells_of_a_branch_that_git_has_no_name_for(palace, repo, tmp_path):
    palace.resume()
    repo.git("worktree", "add", "-b", "figs", tmp_path / "figs")
    hash = Repo(tmp_path / "figs").commit("Try some figs")
    session = Session(tmp_path, cwd=repo.folder)
    session.prompt("Commit it")
    session.tool(
        "Bash", {"command": "git commit -m 'Try some figs'"}, f"[figs {hash[:7]}] Try some figs"
    )
    repo.git("worktree", "remove", tmp_path / "figs")
    repo.git("branch", "-D", "figs")
    assert states(palace, repo) == {"figs": "abandoned"}


def test_states_follow_a_renamed_wing_and_an_undo(palace, repo):
    repo.branch("plums", "Graft the plums")
    operation = palace.mine(repo.folder, "git").operation
    palace.rename_wing("orchard", "garden")
    read = palace._services.runtime.read
    assert read(lambda views: branch_states(views, "garden")) == {"plums": "unmerged"}
    palace.undo(operation)
    assert read(lambda views: branch_states(views, "garden")) == {}
