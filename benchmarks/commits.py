"""How well commits are tied to the sessions that made them, on labelled coding histories.

Each history's transcripts, and a repository made from its list of commits, are mined into a scratch
palace. The hashes differ from those in the transcripts, as after a rebase. A commit's label is the
sessions that its authors' own tooling tied to it, and many commits have none.

    found      labelled commits whose session is one of the label's, of all labelled commits
    makers     the same, of those whose label has a session that is in the data and changed a file
    right      the same, of the labelled commits that were given any session
    unlabelled commits without a label that were given a session, which cannot be judged

    python benchmarks/commits.py DATA [--history NAME] [--trial NAME]
"""

import argparse
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import _coding_data as coding
from _failure import run
from _scratch import scratch_environment

from palacelog import Drawer, Palace

_COMMIT = r"\bgit\b(?:\s+-[cC]\s+\S+|\s+--\S+)*\s+commit\b"
_ANY_STEP = rf"{_COMMIT}|\bgit\s+add\b|\bgh\s+pr\s+(?:create|edit)\b"
_CALLS = ("tool_use", "function_call", "custom_tool_call", "local_shell_call")
_ID_KEYS = ("call_id", "tool_use_id", "id")
_KEPT_KEYS = ("type", "name", "status", *_ID_KEYS)


class Trial(NamedTuple):
    calls: str | None = None
    """The commands that are blanked, with their output."""
    hides_subjects: bool = False
    """Whether the commits' subjects are also taken out of all that was said."""
    step: int = 1
    """With 2, every other session is left out, as if teammates had made those commits."""


TRIALS = {
    "whole": Trial(),
    "hidden": Trial(_COMMIT),
    "by-hand": Trial(_ANY_STEP, hides_subjects=True),
    "half": Trial(_ANY_STEP, hides_subjects=True, step=2),
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="has NAME.tar.xz and NAME.commits.json")
    parser.add_argument("--history", action="append", help="only this one")
    parser.add_argument("--trial", action="append", choices=TRIALS, help="only this one")
    given = parser.parse_args()
    names = given.history or coding.names(given.data)
    print("| History | Trial | Found | Makers | Right | Unlabelled | Evidence |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        environment = scratch_environment(Path(scratch, "home")) | {"PALACELOG_WORKER": "off"}
        os.environ.clear()
        os.environ.update(environment)
        for name in names:
            folder = Path(scratch, name)
            transcripts = coding.unpack(given.data, name, folder / "transcripts")
            repository = folder / "repository"
            labels = coding.build_repository(coding.commits(given.data, name), repository)
            for trial in given.trial or TRIALS:
                shown = _prepared(transcripts, folder / trial, TRIALS[trial], labels)
                drawers = _mined(folder / f"palace-{trial}", name, shown, repository)
                print("|", " | ".join([name, trial, *_figures(drawers, labels)]), "|", flush=True)


def _mined(path: Path, wing: str, transcripts: Path, repository: Path) -> list[Drawer]:
    with Palace(path) as palace:
        palace.mine(transcripts, mode="convos", wing=wing)
        palace.mine(repository, mode="git", wing=wing)
        while palace.status().lag["ties"]:  # `wait` would embed, and ties need no vectors.
            pass
        return palace.drawers()


def _figures(drawers: list[Drawer], labels: dict[str, coding.Commit]) -> list[str]:
    commits = [(drawer, labels[drawer.commit].sessions) for drawer in drawers if drawer.commit]
    makers = {
        drawer.session
        for drawer in drawers
        if drawer.work
        and (drawer.work.files_changed or drawer.label not in ("discovery", "decision"))
    }
    labelled = [(drawer.session, label) for drawer, label in commits if label]
    groups = (
        [session in label for session, label in labelled],
        [session in label for session, label in labelled if label & makers],
        [session in label for session, label in labelled if session],
        [bool(drawer.session) for drawer, label in commits if not label],
    )
    evidence = Counter(drawer.tie for drawer, _ in commits if drawer.tie)
    return [
        *(f"{sum(hits) / max(len(hits), 1):.1%} ({sum(hits)}/{len(hits)})" for hits in groups),
        ", ".join(f"{kind} {count}" for kind, count in evidence.most_common()),
    ]


def _prepared(source: Path, into: Path, trial: Trial, labels: dict[str, coding.Commit]) -> Path:
    """The transcripts as a trial shows them. Calls are only blanked: later records name them."""
    if not trial.calls:
        return source
    subjects = {commit.message.partition("\n")[0].strip() for commit in labels.values()}
    hidden = [subject for subject in subjects if " " in subject and trial.hides_subjects]
    hidden.sort(key=lambda subject: (-len(subject), subject))
    into.mkdir()
    for path in sorted(source.rglob("*.jsonl"))[:: trial.step]:
        records = list(_records(path))
        ids = {_id_of(part) for part in _parts(records) if _runs(part, trial.calls)} - {None}
        for record in records:
            for part in [part for part in _parts(record) if _id_of(part) in ids]:
                _blank(part)
                record.pop("toolUseResult", None)
        text = "".join(json.dumps(record) + "\n" for record in records)
        for subject in hidden:
            text = text.replace(json.dumps(subject)[1:-1], "")
        (into / path.name).write_text(text, encoding="utf-8")
    return into


def _records(path: Path) -> Iterator[dict]:
    """Real transcripts have some damaged lines, which palacelog skips too."""
    for line in path.read_bytes().splitlines():
        with suppress(ValueError):
            yield json.loads(line)


def _parts(value: Any) -> Iterator[dict]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _parts(inner)


def _id_of(part: dict) -> str | None:
    return next((part[key] for key in _ID_KEYS if isinstance(part.get(key), str)), None)


def _runs(part: dict, pattern: str) -> bool:
    if part.get("type") not in _CALLS:
        return False
    given = part.get("input") or part.get("arguments") or part.get("action")
    if isinstance(given, str) and given.startswith("{"):
        given = json.loads(given)
    command = given.get("command") or given.get("cmd") if isinstance(given, dict) else None
    return bool(
        re.search(pattern, " ".join(command) if isinstance(command, list) else command or "")
    )


def _blank(part: dict) -> None:
    """Empty a call or its result."""
    for key, value in part.items():
        if key not in _KEPT_KEYS and isinstance(value, str | dict | list):
            part[key] = "{}" if key == "arguments" else type(value)()


if __name__ == "__main__":
    run(main)
