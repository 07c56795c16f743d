"""Running a host's command, played by a script. tests/hosts runs the real ones."""

import json
import os
import sys
from pathlib import Path

import pytest

from palacelog import Palace
from palacelog.layout import Layout
from palacelog.models.host_command import HostCommand
from palacelog.models.llm import ChatError, Question
from tests.hook_support import Session
from tests.support import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs a shebang and /proc")

QUESTION = Question("Summarise.", "Ask maya@orchard.test; $(touch x)", {}, 100)


@pytest.fixture
def claude(tmp_path, monkeypatch):
    """Puts a program of that name on the PATH, which holds no other."""
    (programs := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(programs))

    def claude(code=None, seconds=60):
        if code:
            (programs / "claude").write_text(f"#!{sys.executable}\nimport json, os, sys\n{code}")
            (programs / "claude").chmod(0o700)
        return HostCommand("claude-code#haiku", seconds, Layout(tmp_path / "palace"))

    return claude


def failing(text):
    return f"print({json.dumps({'type': 'result', 'is_error': True, 'result': text})!r}); exit(1)"


def test_the_text_goes_on_stdin_and_names_no_file(claude, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    answer = claude(
        "text = sys.stdin.buffer.read().decode()\n"
        "assert '@' not in text and 'CLAUDECODE' not in os.environ\n"
        "assert sys.argv[-2:] == ['--model', 'haiku'] and os.listdir() == ['role.md']\n"
        "usage = {'input_tokens': 7, 'cache_read_input_tokens': 2, 'output_tokens': 1}\n"
        "print('a warning'); print(json.dumps({'type': 'result', 'result': text, 'usage': usage}))"
    ).ask(QUESTION)
    assert (answer.text, answer.tokens) == (f"Summarise.\n\n{QUESTION.text}", 10)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (None, "`claude` is not on the PATH"),
        (failing("Not logged in. Please run /login"), "not logged in; run `claude auth login`"),
        (failing("You've hit your limit"), "out of quota: You've hit your limit"),
        (failing("exceeded the 32000 output token maximum"), "ran out of tokens"),
        ("sys.exit('unknown option --safe-mode')", "exit status 1: unknown option --safe-mode"),
        ("print('[1, {]')", "did not print an answer"),
    ],
)
def test_each_failure_reaches_doctor_with_its_cause(claude, configure, tmp_path, code, cause):
    claude(code)
    configure(summary_model="claude-code")
    with Palace() as palace:
        palace.resume()
        Session(tmp_path).turn("Keep prices in cents", "They are.")
        assert cause in palace.summarize("s1").failed["s1"]
        assert any(cause in str(problem) for problem in palace.problems())


@pytest.mark.slow
def test_a_time_out_ends_the_commands_children_too(claude, tmp_path):
    noted = tmp_path / "child"
    code = f"import time\nif child := os.fork(): open({str(noted)!r}, 'w').write(str(child))\n"
    with pytest.raises(ChatError, match="no answer in 5 s"):
        claude(code + "time.sleep(300)", seconds=5).ask(QUESTION)

    def has_ended():
        try:
            return ") Z " in Path(f"/proc/{noted.read_text()}/stat").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True

    assert int(noted.read_text()) != os.getpid()
    eventually(has_ended)


def test_neither_hooks_nor_a_mine_store_a_run(palace, tmp_path):
    palace.resume()
    run = Session(tmp_path, cwd=Layout(palace.path).summary_run)
    run.turn("Summarise this session", "It was about prices.")
    palace.mine(run.transcript, mode="convos")
    assert palace.drawers() == []
