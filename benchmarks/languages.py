"""How often a paraphrased question finds its note, within a language and against English notes.

languages-notes.tsv is model-labelled: each row is one text in five languages, and a question is
answered by the note above it. docs/search.md has the figures.

    python benchmarks/languages.py [MODEL...]
"""

import argparse
import csv
import json
import os
import random
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from _failure import BenchmarkError, run
from _hardware import describe
from _scratch import scratch_environment

from palacelog import Palace, PalaceError
from palacelog.models.catalog import MULTILINGUAL_MODEL
from palacelog.models.choice import choose_model
from palacelog.models.embedder import load_embedder
from palacelog.settings import DEFAULT_MODEL, config_path, home

_DATA = Path(__file__).with_name("languages-notes.tsv")
_LANGUAGES = ("en", "pl", "es", "fr", "zh")
_TOP = 5
_UNRELATED_NOTES = 10

Row = dict[str, str]
Question = tuple[Row, int]
"""With the number of the note that answers it."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=[DEFAULT_MODEL, MULTILINGUAL_MODEL])
    models = parser.parse_args().models
    notes, questions = _read()
    print(f"{describe()}\n{len(notes)} notes, {len(questions)} questions, top {_TOP}")
    for model in models:
        with TemporaryDirectory() as scratch:
            _move_home(Path(scratch), model)
            try:
                _report(model, notes, questions)
            except PalaceError as error:
                raise BenchmarkError(str(error)) from error


def _read() -> tuple[list[Row], list[Question]]:
    notes: list[Row] = []
    questions: list[Question] = []
    with _DATA.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            if row["kind"] == "note":
                notes.append(row)
            else:
                questions.append((row, len(notes) - 1))
    return notes, questions


def _move_home(folder: Path, model: str) -> None:
    environment = scratch_environment(folder)
    os.environ.clear()
    os.environ.update(environment)
    home().mkdir()
    config_path().write_text(json.dumps({"embedding_model": model}))


def _report(model: str, notes: list[Row], questions: list[Question]) -> None:
    pairs = [(code, code) for code in _LANGUAGES] + [(code, "en") for code in _LANGUAGES[1:]]
    with closing(load_embedder(choose_model(model, home()))) as embedder:
        asked = {
            code: np.stack([embedder.embed_query(row[code]) for row, _ in questions])
            for code in _LANGUAGES
        }
        kept = {code: np.vstack([*embedder.embed([row[code] for row in notes])]) for code in asked}
    answers = [number for _, number in questions]
    print(f"\n{model}: unrelated {_unrelated(asked['en'] @ kept['en'].T, answers):.3f}\n")
    print("| Question | Notes | Search | Cosine alone |\n|---|---|---|---|")
    for written in _LANGUAGES:
        with Palace(home() / written, worker=False) as palace:
            ids = [palace.save(note[written], wing="notes").id for note in notes]
            palace.wait()
            for code in (one for one, other in pairs if other == written):
                found = [_finds(palace, row[code], ids[number]) for row, number in questions]
                nearest = np.argsort(-asked[code] @ kept[written].T)[:, :_TOP]
                near = [number in some for number, some in zip(answers, nearest, strict=True)]
                print(f"| {code} | {written} | {np.mean(found):.0%} | {np.mean(near):.0%} |")


def _finds(palace: Palace, question: str, id: str) -> bool:
    hits = palace.search(question, limit=_TOP)
    if any("degraded" in notice for notice in hits.notices):
        raise BenchmarkError(" ".join(hits.notices))
    return any(hit.id == id for hit in hits)


def _unrelated(cosines: np.ndarray, answers: list[int]) -> float:
    """The mean cosine of a question to the nearest of ten notes that do not answer it."""
    draw = random.Random(0)
    nearest = [
        max(draw.sample(list(np.delete(row, answer)), _UNRELATED_NOTES))
        for row, answer in zip(cosines, answers, strict=True)
        for _ in range(20)
    ]
    return float(np.mean(nearest))


if __name__ == "__main__":
    run(main)
