"""Each real host's own command writes a summary, with a stand-in for its model."""

import json
import shutil
import subprocess
from typing import NamedTuple

import pytest

from tests.hosts.conftest import PALACELOG, set_up
from tests.hosts.drivers import ClaudeCode, Codex, Driver, GeminiCli
from tests.hosts.script import Turn
from tests.stand_in import standing_in
from tests.support import lines, write

INSTRUCTED = "Answer every question in rhyme."
UNSENT = "The cellar key is under the barrel."
WRITTEN = {"title": "Prices in cents", "request": "Choose how prices are kept."}
MODELS = {"gemini-cli": "gemini-cli#gemini-2.5-flash"}  # Its router would ask another model first.


class Summarised(NamedTuple):
    host: Driver
    report: dict
    requests: list
    drawers: list[dict]
    """After all that the host had saved in the middle of its run was mined."""
    failures: dict[int, str]
    """The cause that is reported for each status of the model's server."""


@pytest.fixture(scope="module", params=[ClaudeCode, GeminiCli, Codex], ids=lambda host: host.name)
def summarised(request, tmp_path_factory, tiny):
    name, folder = request.param.name, tmp_path_factory.mktemp("summary")
    settings = {"summary_model": MODELS.get(name, name), "summary_timeout_seconds": 200}
    host = set_up(request.param, folder, tiny, worker="off", **settings)
    (folder / "bin" / host.program.name).symlink_to(host.program)
    files = [".claude/CLAUDE.md", "CLAUDE.md", "GEMINI.md", "AGENTS.md"]
    write(host.home, dict.fromkeys(files, INSTRUCTED) | {"key.txt": UNSENT})
    said = [f"Keep prices in cents, as @{host.home}/key.txt says", "They are in cents now."]
    messages = (
        {"session": "s1", "role": role, "time": "2026-03-02T09:00:00Z", "text": text}
        for role, text in zip(("user", "assistant"), said, strict=True)
    )
    write(folder, {"chat.jsonl": lines(messages)})
    (saved := folder / "saved").mkdir()

    def palacelog(*arguments):
        command = [PALACELOG, *arguments, "--json"]
        with host.started(*command, stdin=subprocess.DEVNULL) as process:
            return json.loads(process.communicate()[0])

    def answer(request):
        if (host.home / host.transcripts).exists():
            shutil.copytree(host.home / host.transcripts, saved, dirs_exist_ok=True)
        host.expect(Turn("a summary", [], json.dumps(WRITTEN)))
        return host.answer(request)

    with standing_in(answer) as model:
        host.configure(model.url)
        host.run(PALACELOG, "install", "--ide", name)
        host.after_install()
        palacelog("mine", folder / "chat.jsonl", "--mode", "convos", "--no-wait")
        report = palacelog("summarize")
        requests = [one.body for one in model.requests if "in cents" in json.dumps(one.body)]
        with host.started(PALACELOG, "mine", saved, "--mode", "convos", "--no-wait") as mining:
            mining.communicate()
        drawers, failures = palacelog("drawers"), {}
        for status, cause in {401: "Invalid key", 429: "You have used your daily quota"}.items():
            error = {"code": status, "message": cause, "type": "usage_limit_reached"}
            model.replies[:] = [(status, {}, {"error": error})] * 50
            failures[status] = palacelog("summarize", "s1", "--again")["failed"]["s1"]
    return Summarised(host, report, requests, drawers, failures)


def test_the_hosts_answer_becomes_a_model_written_summary(summarised):
    assert list(summarised.report["written"]) == ["s1"], summarised.report
    (summary,) = (one for one in summarised.drawers if one["kind"] == "summary")
    assert summary["model_written"]
    assert WRITTEN["request"] in summary["text"]


def test_the_model_is_asked_once_and_is_offered_no_tool(summarised):
    (request,) = summarised.requests
    assert not any(tool.get("functionDeclarations", True) for tool in request.get("tools", []))
    assert not any(item.get("tools") for item in request.get("input", []))


def test_no_instructions_briefing_or_mentioned_file_are_sent(summarised):
    sent = json.dumps(summarised.requests)
    assert "key.txt" in sent
    for text in (INSTRUCTED, UNSENT, "palacelog memory begins", "long-term memory"):
        assert text not in sent


def test_the_run_is_not_captured_and_leaves_no_copy_of_the_session(summarised):
    assert {drawer["session"] for drawer in summarised.drawers} == {"s1"}
    home = summarised.host.home
    files = (path for path in home.rglob("*") if path.is_file() and ".palacelog" not in path.parts)
    assert [path for path in files if b"They are in cents now" in path.read_bytes()] == []


def test_a_refused_login_and_a_used_quota_are_told_apart(summarised):
    assert "is not logged in" in summarised.failures[401]
    assert "is out of quota" in summarised.failures[429]
