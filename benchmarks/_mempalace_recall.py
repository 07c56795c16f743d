"""MemPalace on LoCoMo: a chat file for each session, its own miner, and both of its searches."""

import json
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import _hardware
from _failure import BenchmarkError
from _locomo_data import Conversation
from _mempalace_trial import prepare, program, version
from _processes import Family
from _recall import OVERALL, Outcome, first_sessions, summarise
from _scratch import scratch_environment

_STRATEGIES = ("vector", "union")
_ASK = """
import json, sys
from mempalace.searcher import search_memories
palace, strategy, questions = sys.argv[1:]
for question in json.load(open(questions)):
    found = search_memories(question, palace, n_results=60, candidate_strategy=strategy)
    print(json.dumps([hit["source_file"] for hit in found["results"]]))
"""


def scores(conversations: list[Conversation], venv: Path, folder: Path) -> dict[str, dict]:
    name, home = f"MemPalace {version(venv)}", folder / "mempalace"
    prepare(home, _hardware.cores())
    outcomes: dict[str, list[Outcome]] = {strategy: [] for strategy in _STRATEGIES}
    with closing(Family(scratch_environment(home), home)) as family:
        for talk in conversations:
            palace, asked = home / f"{talk.name}-palace", home / "questions.json"
            mine = ("mine", _chats(talk, home / talk.name), "--mode", "convos", "--wing", "locomo")
            family.run(program(venv, "mempalace"), "--palace", palace, *mine)
            asked.write_text(json.dumps([question.text for question in talk.questions]))
            for strategy in _STRATEGIES:
                run = family.run(program(venv, "python"), "-c", _ASK, palace, strategy, asked)
                for one, line in zip(talk.questions, run.output.splitlines(), strict=True):
                    found = first_sessions(Path(source).stem for source in json.loads(line))
                    outcome = Outcome(talk.name, one.text, one.category, sorted(one.gold), found)
                    outcomes[strategy].append(outcome)
    if not all(any(one.found for one in each) for each in outcomes.values()):
        raise BenchmarkError("MemPalace found nothing at all")
    return {f"{name}, {strategy}": summarise(each)[OVERALL] for strategy, each in outcomes.items()}


def _chats(talk: Conversation, folder: Path) -> Path:
    """Its reader knows only a user and an assistant, and no dates, so both go into the text."""
    folder.mkdir()
    for session, said in groupby(talk.messages, itemgetter("session")):
        chat = [
            {
                "role": ("user", "assistant")[number % 2],
                "content": f"{one['speaker']} ({one['time'][:10]}): {one['text']}",
            }
            for number, one in enumerate(said)
        ]
        (folder / f"{session}.json").write_text(json.dumps(chat), encoding="utf-8")
    return folder
