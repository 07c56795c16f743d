"""How many observations of real coding histories have a title that only repeats the prompt.

    python benchmarks/titles.py DATA [--draw FILE] [--count 60] [--seed 1]

A title repeats its prompt when four fifths of its words are the prompt's. The product's own record
of where a title came from plays no part in that. A second figure counts an approved plan as part of
the prompt. `--draw` writes random titles with their turns, as JSON Lines, for a blind judge.
"""

import argparse
import json
import os
import random
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import _coding_data
from _failure import BenchmarkError, run
from _scratch import scratch_environment

from palacelog import Drawer, Palace

_REPEATED_SHARE = 0.8
_SHOWN = 4000  # Characters of a prompt or a reply in a draw.
_ASIDES = ("question", "answer")
_SPEAKER = re.compile(r"(?:^|\n\n)(User|Agent|Assistant|subagent)(?: \((\w+)\))?: ")


class Turn(NamedTuple):
    observation: Drawer
    prompt: str
    reply: str
    plan: str
    """What the user only approved. The assistant wrote it, and it is not in `prompt`."""


def turns(drawers: list[Drawer]) -> Iterator[Turn]:
    """Each observation with what was said in its turn, which comes before it in its source."""
    said: list[tuple[str, str]] = []
    source = None
    for drawer in drawers:
        if drawer.source != source:
            said, source = [], drawer.source
        if drawer.kind == "exchange":
            pieces = _SPEAKER.split(drawer.text)[1:]
            for at in range(0, len(pieces), 3):
                speaker, origin, text = pieces[at : at + 3]
                is_prompt = speaker in ("User", "Agent")
                if origin in _ASIDES:
                    continue
                if is_prompt and not at and said and said[-1][0] == "reply":
                    said = []  # The turn before it used no tools.
                part = "plan" if origin == "approved" else "prompt" if is_prompt else "reply"
                said.append((part, text))
        elif drawer.kind == "observation":
            texts = (
                "\n\n".join(text for part, text in said if part == name)
                for name in Turn._fields[1:]
            )
            yield Turn(drawer, *texts)
            said = []


def repeats(title: str, prompt: str) -> bool:
    words, asked = _words(title), set(_words(prompt))
    return sum(word in asked for word in words) >= _REPEATED_SHARE * len(words)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def for_a_judge(turn: Turn) -> dict[str, str]:
    tools = turn.observation.text.partition("\nConclusion: ")[0].partition("\n")[2]
    return {
        "history": turn.observation.wing,
        "title": turn.observation.title or "",
        "prompt": f"{turn.plan}\n\n{turn.prompt}".strip()[:_SHOWN],
        "tools": tools[:_SHOWN],
        "reply": turn.reply[-_SHOWN:],
    }


def mined(data: Path, scratch: Path) -> dict[str, list[Turn]]:
    found = {}
    for name in _coding_data.names(data):
        with Palace(scratch / "palaces" / name) as palace:
            palace.mine(_coding_data.unpack(data, name, scratch), mode="convos", wing=name)
            found[name] = list(turns(palace.drawers()))
        if not found[name]:
            raise BenchmarkError(f"{name} has no turn that used tools")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="the folder with the histories")
    parser.add_argument("--draw", type=Path, metavar="FILE", help="write a random draw to it")
    parser.add_argument("--count", type=int, default=60, help="titles from each history")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.count < 1:
        parser.error("--count has to be at least 1")
    with tempfile.TemporaryDirectory() as scratch:
        environment = scratch_environment(Path(scratch) / "home") | {"PALACELOG_WORKER": "off"}
        os.environ.clear()
        os.environ.update(environment)
        histories = mined(options.data, Path(scratch))
    print("| History | Titles | Repeat the prompt | Or its plan | Median length | Taken from |")
    print("|---|---|---|---|---|---|")
    for name, found in histories.items():
        titles = [turn.observation.title or "" for turn in found]
        repeated = sum(map(repeats, titles, (turn.prompt for turn in found)))
        planned = sum(map(repeats, titles, (f"{turn.plan} {turn.prompt}" for turn in found)))
        sources = Counter(work.title_from for turn in found if (work := turn.observation.work))
        shares = ", ".join(f"{source} {count}" for source, count in sources.most_common())
        length = statistics.median(map(len, titles))
        rates = f"{repeated / len(found):.1%} | {planned / len(found):.1%}"
        print(f"| {name} | {len(found)} | {rates} | {length:.0f} | {shares} |")
    if options.draw:
        chance = random.Random(options.seed)
        drawn = (
            chance.sample(found, min(options.count, len(found))) for found in histories.values()
        )
        lines = (
            json.dumps(for_a_judge(turn), ensure_ascii=False) for some in drawn for turn in some
        )
        try:
            options.draw.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        except OSError as error:
            raise BenchmarkError(f"{options.draw}: {error.strerror}") from error


if __name__ == "__main__":
    run(main)
