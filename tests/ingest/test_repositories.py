from contextlib import ExitStack, closing

import pytest

from palacelog.capture_log import job_failures
from palacelog.layout import Layout
from palacelog.worker.activity import Activity
from palacelog.worker.jobs import JOBS, Jobs, ResidentPalace
from tests.git_support import Repo
from tests.hook_support import Session


@pytest.fixture
def repo(palace, tmp_path):
    """A repository that a captured session has worked in."""
    palace.resume()
    repo = Repo(tmp_path / "orchard")
    repo.commit("Plant the pears", "src/pears.txt")
    Session(tmp_path, cwd=repo.folder / "src").turn("Plant pears.", "They are planted.")
    return repo


@pytest.fixture
def start(palace):
    with ExitStack() as stack:

        def start():
            resident = stack.enter_context(closing(ResidentPalace(palace.path, print)))
            resident.open()
            return resident

        yield start


def commits(palace):
    return [drawer for drawer in palace.drawers() if drawer.kind == "commit"]


def test_the_worker_files_commits_with_their_sessions_as_they_are_made(palace, repo, start):
    worker = start()
    assert worker.mine_commits()
    assert not worker.mine_commits()
    repo.branch("feature/plums", "Graft the plums")
    assert worker.mine_commits()
    assert len(commits(palace)) == 2
    assert list(palace.wings()) == ["orchard"]


@pytest.mark.parametrize("settings", [{"mine_commits": "off"}, {"exclude_projects": ["orchard"]}])
def test_a_setting_keeps_it_from_a_repository(palace, repo, start, configure, settings):
    configure(**settings)
    assert not start().mine_commits()
    assert commits(palace) == []


def test_it_waits_for_the_end_of_a_pause(palace, repo, start):
    worker = start()
    palace.pause()
    assert not worker.mine_commits()
    palace.resume()
    assert worker.mine_commits()


def test_it_does_not_bring_back_what_was_undone(palace, repo, start):
    palace.undo(palace.mine(repo.folder, "git").operation)
    start().mine_commits()
    assert commits(palace) == []


def test_a_damaged_repository_is_recorded_and_holds_up_no_other(palace, repo, start, tmp_path):
    broken = Repo(tmp_path / "broken")
    broken.commit("Try some figs")
    Session(tmp_path, "s2", broken.folder).turn("Try figs.", "They are planted.")
    (broken.folder / ".git" / "packed-refs").write_text("damaged\n")
    (job,) = (job for job in JOBS if job.name == "mine commits")
    assert not Jobs(start(), Activity(), print).attempt(job)
    (failure,) = job_failures(Layout(palace.path))
    assert "packed-refs" in failure.cause
    assert len(commits(palace)) == 1
