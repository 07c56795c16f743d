"""What the tests of several folders share."""

import json
import os
import random
import string
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"
SEEDS = [
    pytest.param(seed, marks=[pytest.mark.slow] if seed else [])
    for seed in range(int(os.environ.get("PALACELOG_TEST_SEEDS", "8")))
]
"""Of a property test. `make test` runs the first, and `make test-slow` the others."""
PALACELOG = (sys.executable, "-m", "palacelog")


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*arguments, **options):
    """Run a command in a process of its own."""
    command = [*PALACELOG, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, timeout=120, check=False, **options)
    return Outcome(done.returncode, done.stdout.decode(), done.stderr.decode())


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def prose(seed, words=90):
    """A paragraph of made-up words, the same for the same seed."""
    chance = random.Random(seed)
    made_up = ("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(words))
    return " ".join(made_up) + "."


def many_messages(folder, count, start=0):
    """A chat that gives `count` drawers. The text of message n is `prose(n, 6)`."""
    said = (
        {"session": f"s{n // 50}", "id": f"m{n}", "role": "user", "text": prose(n, 6)}
        for n in range(start, start + count)
    )
    return write(folder, {f"many-{start}.jsonl": lines(said)})


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def repository(folder, files, remote=None):
    git(write(folder, files), "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", f"Start {folder.name}")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def texts(drawers):
    return [drawer.text for drawer in drawers]


def in_terminal(*arguments, typed=b""):
    """What a command that succeeds writes to a pseudo-terminal."""
    script = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))"
    command = [sys.executable, "-c", script, *PALACELOG, *arguments]
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    return subprocess.check_output(command, input=typed, env=env, timeout=120)


def bytes_of(folder):
    """Every byte under a folder. Another process reads them, or this one would lose its locks."""
    script = (
        "import pathlib, sys\n"
        "for path in pathlib.Path(sys.argv[1]).rglob('*'):\n"
        "    if path.is_file(): sys.stdout.buffer.write(path.read_bytes())"
    )
    return subprocess.check_output([sys.executable, "-c", script, folder])


def require(found, what):
    """Skip without a program that the test needs. In CI it has to be there."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found
