"""What recall in steps saves: an index of 20 hits and the text of two, against the text of all 20.

The chats in a folder are mined into a scratch palace, and the MCP server is called over stdio. The
queries are the first 12 words of every distinct user message that opens with a line of 5 or more
words, the first of which begins with a letter. Only queries that have 20 hits are counted.

    python benchmarks/tokens.py CHATS
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import anyio
from _failure import BenchmarkError, run
from _scratch import scratch_environment
from _tokenizers import Count, chats_and_counters
from mcp import Client, StdioServerParameters

from palacelog.sources.chats.model import Conversation
from palacelog.sources.chats.reader import read_chats
from palacelog.text.labels import count_tokens

_HITS = 20
_FETCHED = 2
_LEAST_WORDS, _MOST_WORDS = 5, 12
_INDEX_LINE = re.compile(r"^([0-9a-f]{8,})\|.*", re.MULTILINE)


class Trial(NamedTuple):
    """Whole results, with their frames, headings and every page."""

    index: str
    best: str
    everything: str


def main() -> None:
    folder, counters = chats_and_counters(__doc__)
    queries = _queries(folder)
    if not queries:
        raise BenchmarkError(f"{folder} holds no chat that gives a query")
    with tempfile.TemporaryDirectory() as home:
        environment = scratch_environment(Path(home)) | {"PALACELOG_WORKER": "off"}
        mine = [sys.executable, "-m", "palacelog", "mine", folder, "--mode", "convos"]
        if subprocess.run(mine, env=environment, stdout=sys.stderr, check=False).returncode:
            raise BenchmarkError(f"{folder} could not be mined")
        trials = anyio.run(_trials, environment, queries)
    if len(trials) < 2:
        raise BenchmarkError(f"{len(trials)} of {len(queries)} queries have {_HITS} hits")
    report: dict[str, object] = {"queries": len(queries), f"with {_HITS} hits": len(trials)}
    for name, count in {**counters, "palacelog's estimate": count_tokens}.items():
        report[name] = _figures(trials, count)
    print(json.dumps(report, indent=2))


def _queries(folder: Path) -> list[str]:
    openings = (
        message.text.strip().partition("\n")[0].split()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        for chat in read_chats(path)
        if isinstance(chat, Conversation)
        for message in chat.messages
        if message.role == "user"
    )
    typed = (words for words in openings if len(words) >= _LEAST_WORDS and words[0][0].isalpha())
    return list(dict.fromkeys(" ".join(words[:_MOST_WORDS]) for words in typed))


async def _trials(environment: dict[str, str], queries: list[str]) -> list[Trial]:
    arguments = ["-m", "palacelog.mcp"]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=environment)
    trials = []
    async with Client(server) as client:
        for query in queries:
            index = await _whole(client, "search", query=query, limit=_HITS)
            if len(ids := _INDEX_LINE.findall(index)) == _HITS:
                best = await _whole(client, "get_observations", ids=ids[:_FETCHED])
                trials.append(Trial(index, best, await _whole(client, "get_observations", ids=ids)))
    return trials


async def _whole(client: Client, tool: str, **arguments: object) -> str:
    pages: list[str] = []
    while not pages or pages[-1].rpartition("\n")[2].startswith("This is page"):
        result = await client.call_tool(tool, {**arguments, "page": len(pages) + 1})
        pages.append(result.content[0].text)
        if result.is_error or "Search is degraded" in pages[-1].rpartition("\n")[2]:
            raise BenchmarkError(f"{tool} answered: {pages[-1][-300:]}")
    return "\n".join(pages)


def _figures(trials: list[Trial], count: Count) -> dict[str, object]:
    index, best, everything = ([*map(count, texts)] for texts in zip(*trials, strict=True))
    savings = [1 - (a + b) / c for a, b, c in zip(index, best, everything, strict=True)]
    lines = [count(f"{line[0]}\n") for one in trials for line in _INDEX_LINE.finditer(one.index)]
    return {
        "mean index": round(statistics.mean(index)),
        f"mean text of {_FETCHED}": round(statistics.mean(best)),
        f"mean text of {_HITS}": round(statistics.mean(everything)),
        "saving": round(1 - (sum(index) + sum(best)) / sum(everything), 3),
        "least and most saving": [round(min(savings), 3), round(max(savings), 3)],
        "mean and most a hit": [round(statistics.mean(lines), 1), max(lines)],
    }


if __name__ == "__main__":
    run(main)
