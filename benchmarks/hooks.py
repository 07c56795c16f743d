"""What a hook costs as a whole process, against starting Python and doing nothing.

python benchmarks/hooks.py longmemeval_s.json

Without a data file it measures only checkpoints, of a long transcript against a short one.
"""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import _hardware
from _failure import BenchmarkError, run
from _large_palace import fill
from _scratch import scratch_environment

import palacelog
from palacelog.hooks.run import run as run_hook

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
        _measure_checkpoints(Path(scratch), options.turns, options.repeat)
        for size in options.sizes if options.data else ():
            os.environ["PALACELOG_PALACE"] = str(Path(options.keep or scratch, str(size)))
            with palacelog.Palace() as palace:
                fill(palace, options.data, size)
                print(f"{palace.status().drawers:,} drawers")
                _measure(palace, Path(scratch, "wing1"), options.repeat)
    print(_hardware.describe())


def _measure(palace: palacelog.Palace, project: Path, repeat: int) -> None:
    project.mkdir(exist_ok=True)
    subprocess.run(["git", "init", "-q", project], check=True)
    where = {"session_id": os.urandom(8).hex(), "cwd": str(project)}
    rounds = []
    for _ in range(repeat):
        mark, events = os.urandom(8).hex(), palace.status().events
        times = {"python -c pass": _timed([sys.executable, "-c", "pass"])[0]}
        for event, fields in _CAPTURES.items():
            times[event] = _timed([_HOOK, "claude-code", event], where | fields(mark))[0]
        if palace.status().events < events + len(_CAPTURES):
            raise BenchmarkError("a hook appended nothing")
        for name in ("SessionStart, context out of date", "SessionStart"):
            start = where | {"session_id": mark, "source": "startup"}
            times[name], output = _timed([_HOOK, "claude-code", "SessionStart"], start)
            if mark not in output:
                raise BenchmarkError("the context does not name the last turn")
        rounds.append(times)
    bare = median(times["python -c pass"] for times in rounds)
    for name in rounds[0]:
        seconds = median(times[name] for times in rounds)
        print(f"  {name}: {seconds * 1000:.0f} ms, {seconds / bare:.1f}x")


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


def _timed(command: list[str], stdin: dict | None = None) -> tuple[float, str]:
    started = time.perf_counter()
    done = subprocess.run(
        command, input=json.dumps(stdin), capture_output=True, text=True, check=True
    )
    return time.perf_counter() - started, done.stdout


if __name__ == "__main__":
    run(main)
