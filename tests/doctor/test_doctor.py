# ruff: noqa: F811 - `user` is an imported fixture.
import json
import os
import shutil
import socket
from pathlib import PurePosixPath

import pytest

from palacelog.capture_log import record_failure, record_success
from palacelog.doctor.storage import network_under
from palacelog.errors import LedgerError
from palacelog.hooks.install.plan import Launch
from palacelog.layout import Layout
from palacelog.models.choice import choose_model
from tests.hooks.install_support import (
    CLAUDE,
    GEMINI,
    STATE,
    call,
    files,
    handlers,
    needs_sh,
    read,
    user,  # noqa: F401
)
from tests.support import write


@pytest.fixture
def layout(home):
    return Layout(home / "palace")


@pytest.fixture
def doctor(cli):
    """Gives what is not in order, as "level check: message"."""

    def doctor(*options):
        outcome = cli("doctor", "--json", *options)
        found = [one for one in outcome.json["findings"] if one["level"] != "ok"]
        assert all(one["fix"] for one in found)
        assert outcome.code == any(one["level"] == "problem" for one in found)
        assert outcome.json["ok"] == (outcome.code == 0)
        return "\n".join(f"{one['level']} {one['check']}: {one['message']}" for one in found)

    return doctor


@pytest.fixture
def installed(cli, layout):
    cli("install", "--ide", "claude-code")
    record_success(layout, "claude-code")


def edit(path, change):
    values = read(path)
    change(values)
    path.write_text(json.dumps(values, indent=2))


def server(*arguments, **entry):
    command, *words = Launch.current().cli
    entry = {"command": command, "args": [*words, "mcp", *arguments], **entry}
    return {"mcpServers": {"palacelog": entry}}


def test_a_sound_installation_has_no_finding(cli, doctor, installed):
    assert doctor() == ""
    out = cli("doctor").out
    assert "Claude Code last captured at" in out and out.endswith("No problems.\n")


def test_a_fresh_install_on_windows_is_not_taken_for_another(cli, doctor, layout, monkeypatch):
    here = Launch.current()
    hook = (here.hook[0].replace("/", "\\"), *here.hook[1:])
    monkeypatch.setattr(Launch, "current", lambda _=None: here._replace(hook=hook, windows=True))
    cli("install", "--ide", "claude-code")
    assert "assistants" not in doctor()
    monkeypatch.setattr(
        Launch, "current", lambda _=None: here._replace(hook=(r"D:\other.exe",), windows=True)
    )
    assert "not this palacelog" in doctor()


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        (False, "PALACELOG_HOME='/Kai O' palacelog install --ide codex --palace '/a b'"),
        (True, "$env:PALACELOG_HOME='/Kai O'; palacelog install --ide codex --palace '/a b'"),
    ],
)
def test_the_command_that_mends_an_install_suits_the_systems_shell(windows, expected):
    assert Launch((), (), "/a b", "/Kai O", windows).install_command("codex") == expected


def test_it_creates_no_palace_starts_no_worker_and_downloads_nothing(
    doctor, user, home, monkeypatch
):
    shutil.rmtree(home)
    monkeypatch.setenv("HF_HUB_CACHE", str(user / "hub"))
    monkeypatch.setenv("PALACELOG_WORKER", "on")
    for options in ((), ("--fix",)):
        found = doctor(*options)
        assert "note palace" in found and "not downloaded" in found and "problem" not in found
    assert list(user.iterdir()) == []


def test_it_changes_no_file_of_a_palace_that_lags(cli, doctor, user, installed):
    cli("save", "A note")
    before = files(user, but=None)
    assert "note lag: Behind the ledger: the keyword index by 2 events" in doctor()
    assert files(user, but=None) == before
    assert doctor("--fix") == ""
    assert set(cli("status", "--json").json["lag"].values()) == {0}


def test_broken_settings_stop_no_other_check(cli, doctor, home, installed):
    write(home, {"config.json": '{"langauge": "en", "palace_path": "palace"}'})
    assert doctor("--fix").startswith("problem settings") and "'language'" in doctor()
    assert "Claude Code last captured" in cli("doctor").out


def test_a_damaged_ledger_is_reported_and_left_alone(doctor, layout, installed):
    layout.ledger.write_bytes(b"not a database" * 100)
    assert doctor("--fix").startswith(f"problem palace: {layout.ledger} is damaged")
    assert layout.ledger.read_bytes() == b"not a database" * 100


def test_a_ledger_that_has_gone_is_a_problem(cli, doctor, layout):
    cli("save", "A note")
    cli("drawers")
    layout.ledger.unlink()
    assert "ledger.db is missing" in doctor("--fix") and not layout.ledger.exists()


def test_a_file_in_the_place_of_the_palace_is_a_problem(doctor, tmp_path):
    assert "problem palace" in doctor("--palace", write(tmp_path, {"file": ""}) / "file")


def test_a_damaged_model_is_a_problem(doctor, configure, monkeypatch, tmp_path):
    configure(embedding_model="all-MiniLM-L6-v2")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    commit = choose_model("all-MiniLM-L6-v2", tmp_path).source.commit
    write(tmp_path, {f"models--Xenova--all-MiniLM-L6-v2/snapshots/{commit}/tokenizer.json": "{"})
    assert "problem model" in doctor()


@needs_sh
def test_a_palace_that_others_can_read_is_made_private(doctor, layout, installed):
    layout.root.chmod(0o755)
    layout.ledger.chmod(0o644)
    assert doctor() == "problem access: Other users can read the ledger"
    assert doctor("--fix") == ""


def test_a_running_worker_is_found(cli, monkeypatch, installed):
    monkeypatch.setenv("PALACELOG_WORKER", "on")
    try:
        cli("worker", "start")
        running = cli("worker", "status", "--json").json
        assert f"Process {running['pid']}, on port {running['port']}" in cli("doctor").out
    finally:
        cli("worker", "stop")
    assert "Not running" in cli("doctor").out


def test_a_port_that_is_taken_is_a_problem(doctor, configure, monkeypatch):
    monkeypatch.setenv("PALACELOG_WORKER", "on")
    with socket.create_server(("127.0.0.1", 0)) as other:
        configure(worker_port=other.getsockname()[1])
        assert "problem port" in doctor()
    assert "port" not in doctor()


@needs_sh
def test_a_stuck_spool_is_drained(cli, doctor, layout):
    call(Launch.current().hook_command("claude-code", "UserPromptSubmit", "sh"), prompt="Kept")
    assert "note spool: 1 event waiting" in doctor()
    (waiting,) = layout.spool.iterdir()
    waiting.rename(waiting.with_name(f"{10**18:020}-1.json"))
    assert "problem spool" in doctor()
    assert "spool" not in doctor("--fix") and not list(layout.spool.iterdir())
    write(layout.spool, {"1.damaged": "{"})
    assert "problem spool: 1 spooled event cannot be read" in doctor("--fix")


def test_failing_capture_is_a_problem_until_it_works_again(cli, doctor, layout, installed):
    os.utime(layout.state / "captured-claude-code", (1, 1))
    record_failure(layout, "claude-code", "Stop", LedgerError("the disk is \x1b[31mfull"))
    assert doctor().startswith("problem failures: claude-code failed 1 time")
    assert "in Stop: the disk is \\x1b[31mfull" in cli("doctor").out
    os.utime(layout.state / "captured-claude-code", (2**31, 2**31))
    assert doctor().startswith("note failures")


def test_hooks_that_do_not_fire_are_noted(cli, doctor, user, layout):
    cli("install", "--ide", "claude-code")
    assert doctor() == "note capture: Claude Code has captured nothing yet"
    record_success(layout, "claude-code")
    os.utime(layout.state / "captured-claude-code", (10**9, 10**9))
    write(user, {".claude/projects/p/s.jsonl": ""})
    assert "but last captured at 2001" in doctor()
    cli("pause")
    assert "note capture: Capture is paused" in doctor()


@needs_sh
def test_a_moved_program_is_repaired_for_the_palace_that_was_chosen(cli, doctor, user, tmp_path):
    cli("install", "--ide", "gemini-cli", "--palace", tmp_path / "chosen")
    sound = (user / GEMINI).read_text()
    (user / GEMINI).write_text(sound.replace(Launch.current().hook[0], "/gone/palacelog-hook"))
    assert "problem assistants: Gemini CLI starts /gone/palacelog-hook" in doctor()
    assert "uses another palace" in doctor("--fix")
    assert (user / GEMINI).read_text() == sound
    assert "assistants" not in doctor("--palace", tmp_path / "chosen")


@pytest.mark.parametrize(
    ("path", "change"),
    [
        (CLAUDE, lambda values: values["hooks"].pop("Stop")),
        (CLAUDE, lambda values: values["hooks"]["Stop"].extend(values["hooks"]["Stop"])),
        (STATE, dict.clear),
    ],
)
def test_missing_and_repeated_entries_are_repaired(doctor, user, installed, path, change):
    edit(user / path, change)
    assert doctor().startswith("problem assistants") and str(user / path) in doctor()
    assert doctor("--fix") == "" and len(handlers(user / CLAUDE)["Stop"]) == 1


@pytest.mark.parametrize(
    ("path", "values", "expected"),
    [
        (CLAUDE, {"disableAllHooks": True}, "runs no hooks"),
        (CLAUDE, {"enabledPlugins": {"palacelog@palacelog": True}}, "every hook twice"),
        (CLAUDE, {"hooks": []}, "hooks is not a JSON object"),
        (STATE, server("--palace", "/elsewhere"), "different palaces"),
        (STATE, server(env={"PALACELOG_HOME": "/elsewhere"}), "different palaces"),
    ],
)
def test_what_needs_a_decision_is_not_repaired(doctor, user, installed, path, values, expected):
    edit(user / path, lambda old: old.update(values))
    before = files(user)
    found = doctor("--fix")
    assert found.startswith("problem assistants") and expected in found
    assert files(user) == before


def test_a_plugin_without_the_program_is_a_problem(doctor, user, monkeypatch):
    write(user, {CLAUDE: '{"enabledPlugins": {"palacelog@palacelog": true}}'})
    monkeypatch.setenv("PATH", "")
    assert "cannot find palacelog-hook" in doctor()


def test_a_projects_entry_is_reported(doctor, user, tmp_path, monkeypatch, installed):
    write(tmp_path, {".mcp.json": json.dumps(server("--tools", "core")), "src/a.py": ""})
    monkeypatch.chdir(tmp_path / "src")
    assert doctor().startswith("note overrides") and "same palace" in doctor()
    write(tmp_path, {".mcp.json": json.dumps(server("--palace=here"))})
    assert doctor().startswith("problem overrides") and str(tmp_path / "here") in doctor()
    write(tmp_path, {".mcp.json": "{"})
    assert doctor().startswith("note overrides: Not checked")
    (tmp_path / ".mcp.json").unlink()
    local = {tmp_path.as_posix(): server(env={"PALACELOG_HOME": "/elsewhere"})}
    edit(user / STATE, lambda values: values.update(projects=local))
    assert doctor().startswith(f"problem overrides: The MCP entry in {user / STATE}")


def test_a_projects_own_hooks_run_twice(doctor, tmp_path, installed):
    hooks = {"Stop": [{"hooks": [{"command": "palacelog-hook claude-code"}]}]}
    write(tmp_path, {CLAUDE: json.dumps({"hooks": hooks})})
    assert "runs hooks twice here" in doctor()


def test_the_global_files_are_no_override_in_the_home_folder(cli, doctor, user, monkeypatch):
    cli("install", "--ide", "claude-code", "--ide", "gemini-cli")
    monkeypatch.chdir(user)
    assert "overrides" not in doctor()


@pytest.mark.parametrize(
    ("palace", "is_unsafe"),
    [
        ("OneDrive - Acme/p", True),
        ("Dropbox/p", True),
        ("shared/p", True),
        ("dropbox-api/p", False),
    ],
)
def test_a_synchronised_folder_is_a_problem(doctor, tmp_path, palace, is_unsafe):
    write(tmp_path, {"shared/.stfolder/marker": "", ".dropbox/info.json": ""})
    assert ("problem location" in doctor("--palace", tmp_path / palace)) == is_unsafe


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("/home/kai/p", "nfs4"),
        ("/home/local/p", None),
        ("/homely", None),
        ("/mnt/team share/p", "cifs"),
        ("/mnt/c/p", "drvfs"),
    ],
)
def test_the_nearest_mount_decides(path, kind):
    mounts = (
        "/dev/sda1 / ext4 rw 0 0\nnas:/home /home nfs4 rw 0 0\n/dev/sdb /home/local xfs rw 0 0\n"
        "//nas/t /mnt/team\\040share cifs rw 0 0\nC: /mnt/c 9p rw,aname=drvfs;path=C: 0 0\n"
    )
    assert network_under(PurePosixPath(path), mounts) == kind


def test_the_mounts_of_macos_are_read():
    mounts = "/dev/disk3 on / (apfs, local)\n//kai@nas/t on /Volumes/My Team (smbfs, nodev)\n"
    assert network_under(PurePosixPath("/Volumes/My Team/p"), mounts) == "smbfs"
    assert network_under(PurePosixPath("/Users/kai"), mounts) is None


def test_drawers_in_another_language_get_the_multilingual_model_recommended(cli, doctor, configure):
    for number in range(3):
        cli("save", f"Nie wdrażamy wersji {number} w piątek, bo to jest ryzykowne.")
    cli("drawers")
    configure(embedding_model="all-MiniLM-L6-v2")
    assert "note language: Most drawers are not in English" in doctor()
    configure(embedding_model="paraphrase-multilingual-MiniLM-L12-v2")
    assert "language" not in doctor()
