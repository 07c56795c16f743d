"""Hooks, two MCP clients, mining and backups at once: do memory, files and disk stay flat?

python benchmarks/soak.py longmemeval_s.json --minutes 20
"""

import argparse
import asyncio
import json
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from itertools import count, cycle
from pathlib import Path
from statistics import median

import _hardware
import psutil
from _failure import BenchmarkError, run
from _longmemeval_data import sessions
from _scratch import scratch_environment
from mcp import Client, StdioServerParameters

from palacelog import Palace

_PERIODS = 5
_SAMPLE_SECONDS = 5
_TURNS_A_SESSION = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="LongMemEval, for its conversations")
    parser.add_argument("--minutes", type=float, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(scratch_environment(Path(scratch, "home")), PALACELOG_WORKER="on")
        with Palace(worker=True) as palace:
            try:
                palace.worker.start()
                soak = _Soak(palace, Path(scratch), options.data, options.minutes * 60)
                asyncio.run(soak.run())
                soak.report()
            finally:
                palace.worker.stop()
    print(_hardware.describe())


class _Soak:
    def __init__(self, palace: Palace, scratch: Path, data: Path, seconds: float) -> None:
        self._palace, self._scratch = palace, scratch
        self._texts = cycle(turn["content"] for turns in sessions(data) for turn in turns)
        self._end = time.monotonic() + seconds
        self._worker = psutil.Process(palace.worker.status().pid)
        self._done: Counter[str] = Counter()
        self._samples: list[dict[str, float]] = []

    async def run(self) -> None:
        await asyncio.gather(
            self._repeat("turns", 3, self._turn),
            self._repeat("mines", 20, self._mine),
            self._repeat("backups", 60, self._back_up),
            self._repeat("samples", _SAMPLE_SECONDS, self._sample),
            self._client("first"),
            self._client("second"),
        )

    def report(self) -> None:
        self._palace.wait()
        if problems := self._palace.verify().problems + self._palace.health().faults:
            raise BenchmarkError(f"{problems[0]}")
        kinds = Counter(drawer.kind for drawer in self._palace.drawers())
        if (kinds["note"], kinds["observation"]) != (self._done["MCP rounds"], self._done["turns"]):
            raise BenchmarkError(f"after {dict(self._done)} the palace holds {dict(kinds)}")
        print(", ".join(f"{times:,} {what}" for what, times in self._done.items()))
        size = len(self._samples) // _PERIODS
        for name in self._samples[0]:
            periods = (self._samples[n * size : (n + 1) * size] for n in range(_PERIODS))
            medians = (f"{median(one[name] for one in period):,.0f}" for period in periods)
            print(f"{name}, in each fifth: {', '.join(medians)}")

    async def _repeat(self, what: str, pause: float, work: Callable[[int], Awaitable]) -> None:
        for number in count():
            if time.monotonic() > self._end:
                return
            await work(number)
            self._done[what] += 1
            await asyncio.sleep(pause)

    async def _turn(self, number: int) -> None:
        where = {"session_id": f"s{number // _TURNS_A_SESSION}", "cwd": str(self._scratch)}
        edit = {"tool_name": "Edit", "tool_input": {"file_path": f"part{number % 9}.py"}}
        for event, fields in {
            **({} if number % _TURNS_A_SESSION else {"SessionStart": {"source": "startup"}}),
            "UserPromptSubmit": {"prompt": f"{number}: {next(self._texts)[:400]}"},
            "PostToolUse": {**edit, "tool_use_id": f"t{number}"},
            "Stop": {"last_assistant_message": f"{number}: {next(self._texts)[:800]}"},
        }.items():
            await _python("palacelog.hooks", "claude-code", event, given=where | fields)

    async def _mine(self, number: int) -> None:
        path = self._scratch / "project" / f"page{number % 10}.md"
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n\n".join(next(self._texts) for _ in range(4)), encoding="utf-8")
        await _python("palacelog", "mine", str(path.parent))

    async def _back_up(self, number: int) -> None:
        await _python("palacelog", "backup", str(self._scratch / "backup.zip"), "--force")

    async def _client(self, name: str) -> None:
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "palacelog", "mcp"], env=dict(os.environ)
        )
        async with Client(server) as client:

            async def work(number: int) -> None:
                text = next(self._texts)[:300]
                for tool, arguments in {
                    "add_drawer": {"content": f"{name} {number}: {text}"},
                    "search": {"query": f"{name} {text[:80]}"},
                    "wake_up": {},
                }.items():
                    if (result := await client.call_tool(tool, arguments)).is_error:
                        raise BenchmarkError(f"{tool} failed: {result.content}")

            await self._repeat("MCP rounds", 6, work)

    async def _sample(self, number: int) -> None:
        servers = [one for one in psutil.Process().children() if _is_mcp_server(one)]
        root, events = self._palace.path, self._palace._notes.ledger.head()
        files = [*root.glob("ledger.db*"), *root.glob("derived/**/*")]
        self._samples.append(
            {
                "Events": events,
                "The worker's MB": self._worker.memory_info().rss / 1e6,
                "The worker's open files": self._worker.num_fds(),
                "Both MCP servers' MB": sum(one.memory_info().rss for one in servers) / 1e6,
                "Both MCP servers' open files": sum(one.num_fds() for one in servers),
                "Bytes on disk an event": sum(map(_size, files)) / max(events, 1),
            }
        )


async def _python(module: str, *arguments: str, given: dict | None = None) -> None:
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", module, *arguments, **pipes
    )
    _, errors = await process.communicate(json.dumps(given).encode())
    if process.returncode:
        raise BenchmarkError(f"{' '.join(arguments)} failed: {errors.decode()}")


def _is_mcp_server(process: psutil.Process) -> bool:
    try:
        return process.cmdline()[-1:] == ["mcp"]
    except psutil.NoSuchProcess:
        return False


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:  # A log goes when its last connection closes.
        return 0


if __name__ == "__main__":
    run(main)
