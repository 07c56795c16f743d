"""The hints that hooks would have given in coding histories, with a draw of them to be judged.

A history is played in the order of time, in one process. Each prompt goes through the hooks' own
code, and so does each call whose file or error has a lesson. A transcript is mined when its session
ends, and a commit once it has been made. So a hint can come only from what happened before it. The
draw has each hint with what the assistant was doing when it came, and no text over three times.

    python benchmarks/hints.py DATA [--history NAME] [--draw FILE] [--size 50] [--seed 1]
"""

import argparse
import json
import os
import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Set
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import _coding_data as coding
from _failure import BenchmarkError, run
from _scratch import scratch_environment

from palacelog import Palace
from palacelog.hint_cache import HintCache
from palacelog.hooks.capture import Capture
from palacelog.hooks.signal import Signal
from palacelog.ledger.drafts.chats import ToolDraft
from palacelog.palace.wiring import Components
from palacelog.services.hints import prepare_hints
from palacelog.sources.chats.model import Conversation
from palacelog.sources.chats.reader import read_chats
from palacelog.text.failures import signature
from palacelog.text.labels import clipped, count_tokens
from palacelog.text.wording import may_take_back

_MOST_OF_ONE_TEXT = 3
_CALLS_SHOWN = 3


class Moment(NamedTuple):
    time: datetime
    host: str
    signal: Signal
    transcript: Path
    request: str = ""
    said: str = ""
    """The assistant's latest words in the turn."""


class Given(NamedTuple):
    history: str
    hint: str
    moment: Moment
    before: list[Signal]
    after: list[Signal]

    @property
    def line(self) -> str:
        return self.hint.split("\n")[1]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="has NAME.tar.xz and NAME.commits.json")
    parser.add_argument("--history", action="append", help="only this one")
    parser.add_argument("--draw", type=Path, metavar="FILE", help="write the draw here")
    parser.add_argument("--size", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    names = options.history or coding.names(options.data)
    with ProcessPoolExecutor() as pool:
        replays = list(pool.map(partial(_replay, options.data), names))
    print("| History | Sessions | With a hint | For files | For errors | Texts | Most tokens |")
    print("|---|---|---|---|---|---|---|")
    for name, (sessions, given) in zip(names, replays, strict=True):
        errors = sum(_is_for_error(one) for one in given)
        figures = (
            sessions,
            len({one.moment.signal.session for one in given}),
            len(given) - errors,
            errors,
            len({_without_source(one) for one in given}),
            max((count_tokens(one.hint) for one in given), default=0),
        )
        print("|", " | ".join(map(str, (name, *figures))), "|")
    if options.draw:
        drawn = _draw([one for _, given in replays for one in given], options.size, options.seed)
        options.draw.parent.mkdir(parents=True, exist_ok=True)
        options.draw.write_text(
            "\n".join(_shown(n, one) for n, one in enumerate(drawn, 1)), "utf-8"
        )
        print(f"{len(drawn)} hints are in {options.draw}")


def _replay(data: Path, name: str) -> tuple[int, list[Given]]:
    with tempfile.TemporaryDirectory() as scratch:
        environment = scratch_environment(Path(scratch, "home")) | {"PALACELOG_WORKER": "off"}
        os.environ.clear()
        os.environ.update(environment)
        home = Path(environment["PALACELOG_HOME"])
        home.mkdir()
        # A checkpoint would read what the transcript has of the future.
        (home / "config.json").write_text(json.dumps({"hints": "on", "checkpoint_messages": 10**6}))
        project = Path(scratch, name).resolve()
        commits = coding.build_repository(coding.commits(data, name), project)
        transcripts = sorted(coding.unpack(data, name, Path(scratch, "chats")).rglob("*.jsonl"))
        _move_to(project, transcripts)
        sessions = {path: list(_moments(path, project)) for path in transcripts}
        parts = Components(home / "palace", inside=str(project), notify=lambda _: None)
        with closing(parts):
            given = list(_play(parts, project, sessions, commits))
        if not given:
            raise BenchmarkError(f"no hint was given in {name}")
        return len(sessions), given


def _move_to(project: Path, transcripts: list[Path]) -> None:
    """Let every session have run in the one repository, whoever's clone it was."""
    texts = {path: path.read_text("utf-8") for path in transcripts}
    begun = {found[1] for text in texts.values() if (found := re.search(r'"cwd": ?"(.+?)"', text))}
    tops = [top for top in begun if not any(top.startswith(f"{other}/") for other in begun)]
    pattern = re.compile(rf"(?:{'|'.join(map(re.escape, tops))})(?![\w-])")
    for path, text in texts.items():
        path.write_text(pattern.sub(project.as_posix(), text), "utf-8")


def _moments(transcript: Path, project: Path) -> Iterator[Moment]:
    """The calls that a host would have made of its hooks."""
    chats = (chat for chat in read_chats(transcript) if isinstance(chat, Conversation))
    if not (chat := next(chats, None)) or not chat.session:
        return
    messages = [message for message in chat.messages if message.time and not message.thread]
    start = Signal("start", chat.session, str(project), None)
    time, request, said = None, "", ""
    for message in messages:
        if time is None:
            yield Moment(time := message.time, chat.format, start, transcript)
        time = max(time, message.time)
        where = start._replace(cwd=message.cwd or start.cwd, time=time)
        spoken = where._replace(
            text=message.text, origin=message.origin, is_prompt=message.is_prompt
        )
        signals = []
        if message.role == "user" and message.text.strip():
            signals.append(spoken._replace(kind="prompt"))
            if message.origin is None or message.is_prompt:
                request, said = message.text, ""
        elif message.role == "assistant":
            said = message.text or said
        for call in message.tools:
            if tool := ToolDraft.of(
                call.name, call.id, call.input, call.output, failed=call.failed
            ):
                signals.append(where._replace(kind="tool", tool=tool, given=call.input))
        yield from (Moment(time, chat.format, one, transcript, request, said) for one in signals)
    if time:
        yield Moment(time, chat.format, start._replace(kind="end"), transcript)


def _play(
    parts: Components,
    project: Path,
    sessions: dict[Path, list[Moment]],
    commits: dict[str, coding.Commit],
) -> Iterator[Given]:
    """It does the worker's part too: mining, and making the hints again before they are needed."""
    palace, pending = Palace(_components=parts), list(commits.items())
    layout, settings = parts.config.layout, parts.config.settings
    numbered = ((moment, n) for moments in sessions.values() for n, moment in enumerate(moments))
    palace.resume()
    runtime, wing, is_behind = parts.services.runtime, palace.own_wing(), True
    subjects: Set[str] = set()
    for moment, number in sorted(numbered, key=lambda pair: pair[0].time):
        signal = moment.signal
        if signal.kind == "end":
            palace.mine(moment.transcript, mode="convos")
        elif signal.kind == "start":
            tip = None
            while pending and pending[0][1].time < moment.time:
                tip = pending.pop(0)[0]
            if tip:
                subprocess.run(["git", "update-ref", "HEAD", tip], cwd=project, check=True)
                palace.mine(project, mode="git")
            runtime.views.catch_up()
            prepare_hints(runtime, [wing])
            subjects = HintCache.read(layout, settings, wing).hints.keys()
        elif signal.kind == "prompt" or subjects & _subjects(signal.tool):
            if signal.tool and is_behind:
                runtime.views.catch_up()
                prepare_hints(runtime, [wing])
                is_behind = False
            with Capture(layout, settings, moment.host, [signal]) as capture:
                hint, _ = capture.run()
            if hint:
                own = [other.signal for other in sessions[moment.transcript]]
                before, after = (
                    [s for s in part if s.tool] for part in (own[:number], own[number:])
                )
                near = before[-_CALLS_SHOWN:], after[1 : 1 + _CALLS_SHOWN]
                yield Given(project.name, hint, moment, *near)
        is_behind = is_behind or signal.kind in ("start", "end")
        is_behind = is_behind or (signal.kind == "prompt" and may_take_back(signal.text, "user"))


def _subjects(tool: ToolDraft) -> set[str | None]:
    error = signature(tool.shortened().output) if tool.may_have_failed else None
    return {error, *(path.rpartition("/")[2] for path in tool.paths)}


def _is_for_error(given: Given) -> bool:
    return given.moment.signal.tool.action == "command"


def _without_source(given: Given) -> str:
    return given.line.partition(": ")[2].rpartition(" [")[0]


def _draw(given: list[Given], size: int, seed: int) -> list[Given]:
    counts: Counter[str] = Counter()
    drawn = []
    for one in random.Random(seed).sample(given, len(given)):
        counts[_without_source(one)] += 1
        if counts[_without_source(one)] <= _MOST_OF_ONE_TEXT:
            drawn.append(one)
    return drawn[:size]


def _shown(number: int, given: Given) -> str:
    moment = given.moment
    lines = [
        f"## {number}. {given.history}, {moment.time:%Y-%m-%d}, session {moment.signal.session}",
        f"- The request: {clipped(moment.request, 700)}",
        f"- The assistant had last said: {clipped(moment.said, 400) or 'nothing yet'}",
        f"- Its calls before: {'; '.join(map(_call, given.before)) or 'none'}",
        f"- This call: {_call(moment.signal, 400)}",
        f"- **Hint:** {given.line}",
        f"- Its next calls, made without the hint: {'; '.join(map(_call, given.after)) or 'none'}",
    ]
    return re.sub(rf"/\S*?/{re.escape(given.history)}/", "", "\n".join(lines)) + "\n"


def _call(signal: Signal, detail: int = 0) -> str:
    tool = signal.tool
    words = [tool.action, clipped(tool.command or " ".join(tool.paths) or tool.detail, 160)]
    if detail and tool.may_have_failed:
        words.append(f"(it printed: {clipped(tool.output, detail)})")
    elif tool.failed:
        words.append("(failed)")
    elif detail and tool.action == "edit":
        words.append(clipped(json.dumps(signal.given, ensure_ascii=False), detail))
    return " ".join(words)


if __name__ == "__main__":
    run(main)
