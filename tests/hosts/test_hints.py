"""In each real host, a tool hook's hint reaches the model, and the tool is not held up."""

import pytest

from tests.hook_support import Session
from tests.hosts.conftest import PALACELOG, set_up
from tests.hosts.drivers import ClaudeCode, Codex, GeminiCli
from tests.hosts.script import Step, Turn
from tests.stand_in import standing_in

COMMAND = "python3 -c 'import harvest_rates'"
ERROR = "ModuleNotFoundError: No module named 'harvest_rates'"
CAUSE = (
    "The root cause was that `load_rates` imported a generated module before the build wrote it."
)
FOR_THE_FILE, FOR_THE_ERROR = "tax.py, fixed 2026-01-05:", "This error was solved on 2026-01-05:"
TURN = Turn(
    "Raise the rate",
    [
        Step("write", ("tax.py", "RATE = 8\n")),
        Step("shell", (COMMAND,)),
        Step("shell", (COMMAND,)),
    ],
    "The rate is raised.",
)


@pytest.fixture(scope="module", params=[ClaudeCode, GeminiCli, Codex], ids=lambda host: host.name)
def host(request, tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("hints")
    host = set_up(request.param, folder, tiny, worker="off", hints="on")
    _write_earlier_session(earlier := Session(folder, "earlier", host.project))
    with standing_in(host.answer) as model:
        host.configure(model.url)
        host.run(PALACELOG, "install", "--ide", host.name)
        host.after_install()
        host.run(PALACELOG, "mine", earlier.transcript, "--mode", "convos", "--no-wait")
        host.run(PALACELOG, "context")
        host.play(TURN, resume=False)
    return host


def _write_earlier_session(session):
    session.is_hooked = False
    session.prompt("The rates cannot be loaded")
    session.tool("Bash", {"command": COMMAND}, ERROR, failed=True)
    session.write("assistant", {"type": "text", "text": CAUSE})
    session.tool("Edit", {"file_path": f"{session.cwd}/rates.py"})
    session.tool("Bash", {"command": COMMAND})
    session.reply("The rates load.")
    session.prompt("The tax is off by a cent")
    session.tool("Edit", {"file_path": f"{session.cwd}/tax.py"})
    session.reply("The bug was that `add_tax` truncated half cents before the basket summed them.")


def test_a_files_hint_follows_the_edit_once(host):
    assert [request.count(FOR_THE_FILE) for request in host.requests[TURN.prompt]] == [0, 1, 1, 1]
    assert (host.project / "tax.py").read_text() == "RATE = 8\n"


def test_an_errors_hint_follows_its_first_failure(host):
    counts = [request.count(FOR_THE_ERROR) for request in host.requests[TURN.prompt]]
    assert counts == [0, 0, 1, 1]
