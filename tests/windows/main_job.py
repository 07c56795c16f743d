"""The main job as a user on Windows does it: the installed programs, and the real model.

run.py runs this under Wine. The tests tell one story in one palace, so their order matters.
"""

import ctypes
import json
import os
import shutil
import subprocess
import sysconfig
import time
from pathlib import Path

import psutil
import pytest

PALACELOG = Path(sysconfig.get_path("scripts"), "palacelog.exe")
EXAMPLES = Path(__file__).with_name("examples")
NOTE = "日本語のメモ: the café opens at dawn"
SECONDS = 180  # Only ends a hang.


def output_of(command, stdin="", **options):
    done = subprocess.run(
        command, input=stdin.encode(), capture_output=True, timeout=SECONDS, **options
    )
    said = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == 0, said
    assert "Traceback" not in said, said
    return done.stdout.decode()


def palacelog(*arguments, **options):
    return output_of([PALACELOG, *arguments], **options)


def data(*arguments):
    return json.loads(palacelog(*arguments, "--json"))


def texts(*arguments):
    return "\n".join(drawer["text"] for drawer in data("drawers", *arguments))


def is_found_by_meaning(*arguments):
    """The query shares no word with the note, so only vectors can find it."""
    hits = data("search", "restaurant sunrise", "--limit", "1", *arguments)
    return [hit["text"] for hit in hits] == [NOTE]


def workers():
    processes = psutil.process_iter(["cmdline"])
    return [each for each in processes if "palacelog.worker" in (each.info["cmdline"] or ())]


def eventually(condition):
    deadline = time.monotonic() + SECONDS / 3
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


@pytest.fixture(scope="module", autouse=True)
def home(tmp_path_factory):
    # onnxruntime looks for displays. Unless someone holds a desktop, Wine starts one each time.
    ctypes.windll.user32.GetDesktopWindow()
    home = tmp_path_factory.mktemp("users") / "Zoë 山田"
    shutil.copytree(EXAMPLES, home)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "HOME": home,
            "USERPROFILE": home,
            "APPDATA": home / "AppData" / "Roaming",
            "LOCALAPPDATA": home / "AppData" / "Local",
            "PALACELOG_HOME": home / ".palacelog",
            "PALACELOG_WORKER": "off",
            # Wine has no PowerShell. With this, `install` writes plain words, which cmd can run.
            "CLAUDE_CODE_GIT_BASH_PATH": "bash.exe",
        }.items():
            patch.setenv(name, str(value))
        patch.chdir(home)
        yield home
        palacelog("worker", "stop")


@pytest.fixture
def with_worker(monkeypatch):
    monkeypatch.delenv("PALACELOG_WORKER")


def hook(event, session, cwd, **fields):
    settings = json.loads((Path.home() / ".claude" / "settings.json").read_bytes())
    command = settings["hooks"][event][0]["hooks"][0]["command"]
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(cwd), **fields}
    return json.loads(output_of(command, json.dumps(payload, ensure_ascii=False), shell=True))


def with_small_drive_letter(path):
    """As VS Code reports a folder."""
    return str(path)[0].lower() + str(path)[1:]


def test_notes_are_saved_from_an_argument_and_a_pipe_and_piped_out_as_utf_8():
    palacelog("save", NOTE, "--wing", "orchard")
    palacelog("save", "-", "--wing", "orchard", stdin="Đà Nẵng ships the mangoes\r\n")
    shown = palacelog("drawers")
    assert NOTE in shown
    assert "Đà Nẵng ships the mangoes" in shown


def test_files_are_mined_once_however_their_folder_is_spelt(home):
    palacelog("mine", home / "orchard")
    before = data("status")
    assert "docs/deploys.md" in {drawer["source"] for drawer in data("drawers")}
    palacelog("mine", with_small_drive_letter(home / "ORCHARD").replace("\\", "/"))
    assert data("status")["events"] == before["events"]


def test_chats_are_mined(home):
    palacelog("mine", home / "chats", "--mode", "convos", "--wing", "orchard")
    hits = data("search", "why did we switch to GraphQL", "--limit", "3")
    assert "conversations.json" in {hit["source"] for hit in hits}


def test_search_finds_by_meaning():
    assert is_found_by_meaning()


def test_the_worker_starts_answers_and_leaves_nothing_behind(with_worker):
    started = data("worker", "start")
    assert started["running"]
    assert started["pid"] in {worker.pid for worker in workers()}
    assert is_found_by_meaning()
    assert data("worker", "status")["pid"] == started["pid"]
    assert "has stopped" in palacelog("worker", "stop")
    assert not data("worker", "status")["running"]
    eventually(lambda: not workers())


def test_a_killed_worker_is_replaced(with_worker):
    killed = psutil.Process(data("worker", "start")["pid"])
    killed.kill()
    killed.wait(SECONDS)
    assert not data("worker", "status")["running"]
    palacelog("wait")
    assert is_found_by_meaning()
    palacelog("worker", "stop")


def test_doctor_approves_of_a_fresh_install(home):
    hosts = ("claude-code", "gemini-cli", "codex", "cursor", "opencode", "claude-desktop")
    (home / ".claude").mkdir()
    (home / ".claude" / "settings.json").write_bytes(b'{\r\n  "theme": "dark"\r\n}\r\n')
    palacelog("install", *(f"--ide={host}" for host in hosts))
    found = [each for each in data("doctor")["findings"] if each["check"] == "assistants"]
    assert [each["level"] for each in found] == ["ok"] * len(hosts), found


def test_hooks_brief_a_session_and_capture_its_turn(home):
    project = with_small_drive_letter(home / "orchard")
    briefing = hook("SessionStart", "first", project, source="startup")
    assert NOTE in briefing["hookSpecificOutput"]["additionalContext"]
    hook("UserPromptSubmit", "first", project, prompt="Make the 梨 retries gentler")
    edit = {"file_path": str(home / "orchard" / "orchard" / "retry.py")}
    hook("PostToolUse", "first", project, tool_name="Edit", tool_use_id="1", tool_input=edit)
    hook("Stop", "first", project, last_assistant_message="They now back off for a minute.")
    captured = texts("--wing", "orchard")
    assert "Make the 梨 retries gentler" in captured
    assert "They now back off for a minute." in captured
    assert " orchard/retry.py" in captured


def test_a_sessions_end_starts_the_worker_which_mines_its_transcript(home, with_worker):
    project, transcript = home / "orchard", home / "second.jsonl"
    said = {"user": "When do quinces ripen?", "assistant": "Quinces ripen in October."}
    lines = (
        {"type": role, "uuid": role, "sessionId": "second", "cwd": str(project)}
        | {"timestamp": "2026-03-02T09:00:00Z", "message": {"role": role, "content": text}}
        for role, text in said.items()
    )
    transcript.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    hook("SessionEnd", "second", project, transcript_path=str(transcript))
    eventually(workers)
    eventually(lambda: said["assistant"] in texts("--wing", "orchard"))
    palacelog("worker", "stop")


def test_nothing_is_captured_in_a_pause(home):
    palacelog("pause")
    hook("UserPromptSubmit", "third", home / "orchard", prompt="Medlars are off the record")
    palacelog("resume")
    hook("UserPromptSubmit", "third", home / "orchard", prompt="Damsons are on the record")
    captured = texts()
    assert "Medlars" not in captured
    assert "Damsons" in captured


def test_an_excluded_project_is_not_captured_however_it_is_spelt(home):
    (home / "Client").mkdir()
    palacelog("config", "set", "exclude_projects", json.dumps([str(home / "Client")]))
    folder = with_small_drive_letter(home / "client")
    hook("UserPromptSubmit", "fourth", folder, prompt="Loquats are the client's secret")
    assert "Loquats" not in texts()


def test_the_installed_mcp_server_answers_over_stdio(home):
    entry = json.loads((home / ".claude.json").read_bytes())["mcpServers"]["palacelog"]
    command = [entry["command"], *entry["args"]]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(method, **fields):
            message = {"jsonrpc": "2.0", "method": method, **fields}
            server.stdin.write(json.dumps(message, ensure_ascii=False).encode() + b"\n")
            server.stdin.flush()

        def ask(method, **parameters):
            send(method, id=method, params=parameters)
            return json.loads(server.stdout.readline())["result"]

        client = {"name": "test", "version": "1"}
        ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        send("notifications/initialized")
        found = ask("tools/call", name="search", arguments={"query": "日本語のメモ"})
        assert NOTE in found["content"][0]["text"]
        server.stdin.close()
        assert server.wait(SECONDS) == 0


def test_a_rebuild_beside_the_worker_gives_the_same_palace(with_worker):
    before = data("verify")["digest"]
    palacelog("worker", "start")
    palacelog("rebuild")
    assert data("verify")["digest"] == before
    assert is_found_by_meaning()
    palacelog("worker", "stop")


def test_a_backup_is_restored_whole(home):
    palacelog("backup", home / "palace.zip")
    restored = ("--palace", home / "restored")
    palacelog("restore", home / "palace.zip", *restored)
    assert data("verify", *restored)["digest"] == data("verify")["digest"]
    assert is_found_by_meaning(*restored)


def test_a_purge_beside_the_worker_leaves_the_text_in_no_file(home, with_worker):
    def holders():
        files = (path for path in (home / ".palacelog").rglob("*") if path.is_file())
        return [path for path in files if b"xylophonic" in path.read_bytes()]

    saved = data("save", "The xylophonic gate code", "--wing", "orchard")
    palacelog("wait")
    palacelog("worker", "stop")  # Windows lets nobody read a locked file.
    assert holders()
    palacelog("worker", "start")
    palacelog("purge", saved["id"], "--yes")
    palacelog("worker", "stop")
    assert not holders()
    assert data("verify")["ok"]


def test_the_machine_is_the_same_under_another_host_name(home):
    before = data("status")["events"]
    palacelog("mine", home / "orchard", env=os.environ | {"COMPUTERNAME": "RENAMED"})
    assert data("status")["events"] == before


def test_doctor_finds_no_problem_and_sees_the_capture():
    report = data("doctor")
    assert report["ok"]
    assert any("Claude Code last captured" in each["message"] for each in report["findings"])


def test_uninstall_gives_back_the_users_settings(home):
    palacelog("uninstall")
    assert (home / ".claude" / "settings.json").read_bytes() == b'{\r\n  "theme": "dark"\r\n}\r\n'
    found = [each for each in data("doctor")["findings"] if each["check"] == "assistants"]
    assert all("does not use palacelog" in each["message"] for each in found), found
    assert NOTE in texts()
