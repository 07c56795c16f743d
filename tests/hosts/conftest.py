"""Plays the script once in each host. The tests read what that left."""

import json
import os
import shutil
import sys
import sysconfig
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from palacelog.hooks.deadline import DEADLINE_SECONDS
from tests.hosts import script
from tests.hosts.drivers import TIMEOUT_SECONDS, ClaudeCode, Codex, Driver, GeminiCli
from tests.stand_in import standing_in
from tests.support import eventually, repository, write

PALACELOG = Path(sysconfig.get_path("scripts")) / "palacelog"
ATTEMPTS = 3


class Played(NamedTuple):
    host: Driver
    health: dict
    captured: list[dict]
    """The drawers that hooks and their checkpoints left."""
    mining: dict
    """The report of mining every transcript afterwards."""
    mined: list[dict]
    """The drawers after that."""


@pytest.fixture(scope="session", params=[ClaudeCode, GeminiCli, Codex], ids=lambda host: host.name)
def played(request, tmp_path_factory, tiny):
    """A start that is cut short gives no briefing, by design, so such a run is played again."""
    cut_short = f"at its deadline of {DEADLINE_SECONDS['start']:g} s"
    for _ in range(ATTEMPTS):
        played = _play(request.param, tmp_path_factory.mktemp(request.param.name), tiny)
        if not any(cut_short in fault["cause"] for fault in played.health["faults"]):
            return played
        warnings.warn(f"a start in {request.param.name} was cut short {cut_short}", stacklevel=1)
    pytest.fail(f"in each of {ATTEMPTS} runs a start was cut short {cut_short}")


def set_up(driver, folder, tiny, **settings):
    """A host with a home and a project of its own."""
    config = json.dumps({"embedding_model": str(tiny), **settings})
    home = write(folder / "home", {".palacelog/config.json": config})
    # Node is linked into a folder of its own, since other assistants may be installed beside it.
    (programs := folder / "bin").mkdir()
    (programs / "node").symlink_to(shutil.which("node"))
    (programs / "python3").symlink_to(sys.executable)
    (folder / "tmp").mkdir()
    environment = {
        "HOME": str(home),
        "PALACELOG_HOME": str(home / ".palacelog"),
        "PATH": f"{programs}:{os.defpath}",
        "TMPDIR": str(folder / "tmp"),
        "LANG": "C.UTF-8",
        "OPENBLAS_NUM_THREADS": "1",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    return driver(home, repository(folder / "orchard", script.FILES), environment)


def _play(driver, folder, tiny):
    host = set_up(driver, folder, tiny)
    home = host.home

    def palacelog(*arguments):
        return json.loads(host.run(PALACELOG, *arguments, "--json"))

    with standing_in(host.answer) as model, ExitStack() as afterwards:
        afterwards.callback(host.run, PALACELOG, "worker", "stop")
        host.configure(model.url)
        host.run(PALACELOG, "install", "--ide", host.name, "--allow-tools")
        host.after_install()
        palacelog("save", script.BRIEFED, "--wing", "orchard", "--hall", "hall_facts")
        palacelog("save", script.SEARCHED, "--wing", "workshop")
        for turn in script.FIRST_SESSION:
            host.play(turn, resume=turn is not script.FIRST_SESSION[0])
        host.play(script.SECOND, resume=False)

        port = palacelog("worker", "status")["port"]
        token = (home / ".palacelog" / "palace" / "state" / "token").read_text().strip()
        health = eventually(lambda: _health_once_idle(port, token), TIMEOUT_SECONDS)
        captured = palacelog("drawers")
        mining = palacelog("mine", home / host.transcripts, "--mode", "convos")
        return Played(host, health, captured, mining, palacelog("drawers"))


def _health_once_idle(port, token):
    request = Request(f"http://127.0.0.1:{port}/api/health")
    request.add_header("Authorization", f"Bearer {token}")
    with build_opener(ProxyHandler({})).open(request, timeout=TIMEOUT_SECONDS) as response:
        health = json.load(response)
    return None if health["queue"]["spooled"] or health["queue"]["transcripts"] else health
