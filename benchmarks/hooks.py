"""What a hook costs as a whole process, against starting Python and doing nothing.

python benchmarks/hooks.py longmemeval_s.json

Without a data file the palace starts empty. It also measures checkpoints, of a long transcript
against a short one.
"""

import argparse
import compileall
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import _hardware
from _failure import BenchmarkError, run
from _large_palace import fill
from _scratch import scratch_environment

import palacelog
from palacelog.hooks.run import run as run_hook
from palacelog.layout import write_atomically

_HOOK = str(Path(sys.executable).with_name("palacelog-hook"))
_CAPTURES = {
    "UserPromptSubmit": lambda mark: {"prompt": f"Please fix the failing token test {mark}"},
    "PostToolUse": lambda mark: {
        "tool_name": "Bash",
        "tool_use_id": mark,
        "tool_input": {"command": "pytest -q tests/test_token.py"},
        "tool_response": {"stdout": "tests/test_token.py::test_key PASSED\n" * 200},
    },
    "Stop": lambda mark: {"last_assistant_message": f"I fixed the token refresh {mark}."},
}
_FIX = """Fix logins

The bug was that `refresh_token` compared naive local time with the server's UTC expiry date."""


class Cost(NamedTuple):
    processor: float
    clock: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, nargs="?", help="LongMemEval, for its conversations")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--turns", type=int, nargs=2, default=[200, 5000])
    parser.add_argument("--repeat", type=int, default=21)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse the palaces here")
    options = parser.parse_args()
    compileall.compile_dir(Path(palacelog.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        # A worker would compete for the cores, by embedding the whole palace.
        os.environ.update(scratch_environment(Path(scratch, "home")), PALACELOG_WORKER="off")
        write_atomically(Path(os.environ["PALACELOG_HOME"], "config.json"), b'{"hints": "on"}')
        for size in options.sizes if options.data else [0]:
            os.environ["PALACELOG_PALACE"] = str(Path(options.keep or scratch, str(size)))
            with palacelog.Palace() as palace:
                if options.data:
                    fill(palace, options.data, size)
                print(f"{palace.status().drawers:,} drawers")
                _measure(palace, Path(scratch, "wing1"), options.repeat)
        Path(os.environ["PALACELOG_HOME"], "config.json").write_text('{"hints": "off"}')
        _measure_checkpoints(Path(scratch), options.turns, options.repeat)
    print(_hardware.describe())


def _measure(palace: palacelog.Palace, project: Path, repeat: int) -> None:
    git = ["git", "-C", project, "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
    write_atomically(project / "token.py", os.urandom(8).hex().encode())
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", _FIX]):
        subprocess.run([*git, *arguments], check=True)
    palace.mine(project, mode="git")
    where = {"session_id": os.urandom(8).hex(), "cwd": str(project)}
    with palacelog.Palace(inside=project) as inside:
        rounds = [_round(inside, where) for _ in range(repeat)]
    bare = _medians([times["python -c pass"] for times in rounds])
    for name in rounds[0]:
        cost = _medians([times[name] for times in rounds])
        print(
            f"  {name}: {cost.processor * 1000:.0f} ms of processor time, "
            f"{cost.processor / bare.processor:.1f}x; {cost.clock / bare.clock:.1f}x by the clock"
        )


def _round(palace: palacelog.Palace, where: dict) -> dict[str, Cost]:
    mark, events = os.urandom(8).hex(), palace.status().events
    times = {"python -c pass": _timed([sys.executable, "-c", "pass"])[0]}
    for event, fields in _CAPTURES.items():
        times[event] = _timed([_HOOK, "claude-code", event], where | fields(mark))[0]
    if palace.status().events < events + len(_CAPTURES):
        raise BenchmarkError("a hook appended nothing")

    def measure(name: str, event: str, expected: str, **fields: object) -> None:
        times[name], output = _timed([_HOOK, "claude-code", event], new | fields)
        if expected not in output:
            raise BenchmarkError(f"{name} gave {output.strip()}")

    new = where | {"session_id": mark}
    rule = palace.add_rule(f"Name every release after {mark}.", palace.own_wing())
    palace.start_up()
    measure("SessionStart", "SessionStart", mark)
    run_hook(["claude-code", "UserPromptSubmit"], json.dumps(new | {"prompt": "Go on"}).encode())
    read = {"tool_name": "Read", "tool_use_id": mark, "tool_input": {"file_path": "token.py"}}
    measure("PostToolUse, giving a hint", "PostToolUse", "token.py, fixed", **read)
    palace.save(f"The van {mark} is washed on Fridays.", wing=palace.own_wing())
    measure("SessionStart, just after a write", "SessionStart", mark)
    palace.reject_rule(rule.id)
    measure("SessionStart, after a withdrawal", "SessionStart", "[palacelog memory")
    return times


def _medians(costs: list[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def _measure_checkpoints(folder: Path, turns: list[int], repeat: int) -> None:
    """In this process and in processor time, since starting Python would hide the difference."""
    os.environ["PALACELOG_PALACE"] = str(folder / "checkpoints")
    costs: dict[tuple[int, int], list[float]] = {}
    with palacelog.Palace() as palace:
        palace.save("A palace to capture in.")
        for size in turns:
            _checkpoint(folder, size, range(size))
        for number in range(repeat):
            for size in turns:
                for new in (1, 0):
                    added = range(size + number, size + number + new)
                    costs.setdefault((new, size), []).append(_checkpoint(folder, size, added))
        if max(entry.last_event for entry in palace.log(1)) < 3 * (sum(turns) + 2 * repeat):
            raise BenchmarkError("a checkpoint left turns out")
    for new, name in enumerate(("nothing new", "one new turn")):
        short, long = (median(costs[new, size]) for size in turns)
        print(
            f"A checkpoint with {name}: {short * 1000:.1f} ms at {turns[0]:,} turns, "
            f"{long * 1000:.1f} ms at {turns[1]:,}, {long / short:.2f}x"
        )


def _checkpoint(folder: Path, session: int, turns: range) -> float:
    """Add turns to a Claude Code transcript, and time the hook that comes before a compaction."""
    path = folder / f"{session}.jsonl"
    where = {"sessionId": str(session), "cwd": str(folder), "timestamp": "2026-03-02T09:00:00Z"}
    for turn in turns:
        id = f"{session}-{turn}"
        call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": "make"}}
        blocks = [
            ("user", {"type": "text", "text": f"Please fix test {id}"}),
            ("assistant", call),
            ("user", {"type": "tool_result", "tool_use_id": id, "content": "passed"}),
            ("assistant", {"type": "text", "text": f"I fixed {id}. " + "Some words. " * 80}),
        ]
        with path.open("a", encoding="utf-8") as file:
            for number, (role, block) in enumerate(blocks):
                line = {"type": role, "uuid": f"{id}-{number}", "message": {"content": [block]}}
                print(json.dumps(line | where), file=file)
    event = {"session_id": str(session), "cwd": str(folder), "transcript_path": str(path)}
    started = time.process_time()
    run_hook(["claude-code", "PreCompact"], json.dumps(event).encode())
    return time.process_time() - started


def _timed(command: list[str], stdin: dict | None = None) -> tuple[Cost, str]:
    before, started = _children_seconds(), time.perf_counter()
    done = subprocess.run(
        command, input=json.dumps(stdin), capture_output=True, text=True, check=True
    )
    return Cost(_children_seconds() - before, time.perf_counter() - started), done.stdout


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    run(main)
