from contextlib import closing

import pytest

from palacelog.capture_log import job_failures
from palacelog.layout import Layout
from palacelog.worker.activity import Activity
from palacelog.worker.jobs import JOBS, Jobs, ResidentPalace


@pytest.fixture
def new_jobs(palace):
    palace.save("Quinces drop early")
    with closing(ResidentPalace(palace.path, print)) as resident:
        resident.open()
        yield lambda: Jobs(resident, Activity(), print)


def test_every_job_records_its_failure_and_its_recovery_in_a_later_worker(palace, new_jobs, caplog):
    for job in JOBS:
        assert not new_jobs().attempt(job._replace(work=lambda _: int("Quinces drop early")))
    failed = job_failures(Layout(palace.path))
    assert sorted(failure.job for failure in failed) == sorted(job.name for job in JOBS)
    assert all("ValueError" in failure.cause and not failure.recovered_at for failure in failed)
    assert "Quinces" not in str(failed) + str(caplog.messages)

    assert all(new_jobs().attempt(job) for job in JOBS)
    assert all(failure.recovered_at for failure in job_failures(Layout(palace.path)))


def test_a_backup_that_fails_is_a_problem_until_one_works(palace, new_jobs, monkeypatch):
    (back_up,) = (job for job in JOBS if job.name == "back up")
    (palace.path / "backups").touch()
    assert not new_jobs().attempt(back_up)
    with monkeypatch.context() as patch:
        patch.setenv("PALACELOG_WORKER", "on")
        assert any("could not back up" in problem.message for problem in palace.problems())
    (palace.path / "backups").unlink()
    assert new_jobs().attempt(back_up)
    monkeypatch.setenv("PALACELOG_WORKER", "on")
    assert palace.problems() == []
