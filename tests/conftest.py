import gc
import json
import os
import sys
from pathlib import Path

import pytest

from palacelog import Palace
from palacelog.commands.app import main
from tests import tiny_model
from tests.hook_support import Session
from tests.support import Outcome, write

# Resolved before HOME is moved, so that the model is downloaded once.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each subprocess compiles the package again.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin as each process starts.
gc.set_threshold(50_000)  # With every library loaded, collecting takes a tenth of the time.

# What starts browsers, servers or crowds of processes, and what kills, damages or fuzzes.
SLOW = (
    *("worker/", "replication/", "fuzz/", "privacy/", "feeds/", "backup/test_recover.py"),
    *("projections/test_recovery.py", "projections/test_faults.py", "test_disk.py"),
    *(
        "projections/vectors/test_chroma.py",
        "ledger/test_concurrency.py",
        "doctor/test_surfaces.py",
    ),
    *("hooks/test_deadline.py", "hooks/test_faults.py", "hooks/test_loop.py"),
    *("mcp/test_crowd.py", "mcp/test_http.py", "summaries/test_summaries.py"),
    *("services/test_gate_out.py", "compatibility/test_public_surface.py"),
    *("docs/test_examples.py", "hooks/test_js_plugins.py", "backup/test_restore.py"),
    *("ingest/test_mine_commits.py", "ingest/test_branches.py", "services/test_why.py"),
    *("hooks/test_contract.py", "hooks/test_install.py", "hooks/test_context.py"),
    *("hooks/test_hints.py", "mcp/test_stdio.py", "mcp/test_other_tools_prompts.py"),
    *("commands/test_cli.py", "compatibility/test_stored_data.py"),
)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers(config):
    """The quick tests wait for the disk a fifth of their time. The slow ones start processes."""
    return (yield) + (config.option.markexpr == "not slow")


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("tests/").startswith(SLOW):
        item.add_marker("slow")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch home for every test. The value is the settings folder."""
    folder = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith("PALACELOG_")]:
        if not name.startswith("PALACELOG_TEST_"):
            monkeypatch.delenv(name)
    for name in (
        "CLAUDE_CONFIG_DIR",
        "GEMINI_CLI_HOME",
        "CODEX_HOME",
        "COPILOT_HOME",
        "CLINE_DIR",
        "CLINE_DATA_DIR",
        "CLINE_MCP_SETTINGS_PATH",
        "APPDATA",
        "LOCALAPPDATA",
        "XDG_CONFIG_HOME",
        "XDG_DATA_HOME",
        "QWEN_HOME",
        "CURSOR_DATA_DIR",
        "PI_CODING_AGENT_DIR",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("PALACELOG_HOME", str(folder / ".palacelog"))
    monkeypatch.setenv("PALACELOG_WORKER", "off")
    return folder / ".palacelog"


@pytest.fixture
def data():
    """The folder of public sample files that PALACELOG_TEST_DATA names."""
    folder = os.environ.get("PALACELOG_TEST_DATA")
    if not folder:
        pytest.skip("PALACELOG_TEST_DATA does not name a folder of sample files")
    return Path(folder)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    return tiny_model.build(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture
def configure(home, tiny):
    """Writes the settings. They choose the small model until a test says otherwise."""

    def configure(**settings):
        write(home, {"config.json": json.dumps({"embedding_model": str(tiny), **settings})})

    configure()
    return configure


@pytest.fixture
def palace(configure):
    """The default palace, which the `cli` fixture works on too."""
    with Palace() as palace:
        yield palace


@pytest.fixture
def real_palace(configure):
    """The default palace, with the real model."""
    configure(embedding_model="all-MiniLM-L6-v2")
    with Palace() as palace:
        yield palace


@pytest.fixture
def cli(configure, monkeypatch, capsys):
    """Runs a command in this process."""

    def cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["palacelog", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main()
        return Outcome(exit.value.code, *capsys.readouterr())

    return cli


@pytest.fixture
def session(palace, tmp_path):
    """A session in the project `orchard`, with a ledger there to append to."""
    palace.resume()
    return Session(tmp_path)
