"""Time and memory of mining, searching and rebuilding, beside MemPalace 3.11 in the same run.

Every trial mines into a new palace under a scratch home, with no worker running beforehand. The
tools take turns, in an order that rotates from round to round. An untimed round on a few files
comes first, so that no figure holds a download or the compiling of modules.

    python benchmarks/speed.py --mempalace .venv-mempalace --install-mempalace
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import _corpus
import _hardware
import _mempalace_trial
import _palacelog_trial
from _failure import BenchmarkError, run
from _speed_report import BASELINE, KEYWORDS_ONLY, show, summarise
from _trial import Trial

Contenders = dict[str, Callable[[Path, Path], Trial]]

_WARM_UP_BYTES = 10_000


def main() -> None:
    options = _options()
    versions = {"palacelog": version("palacelog")}
    if options.install_mempalace:
        _note(f"Setting up MemPalace in {options.mempalace}")
        _mempalace_trial.install(options.mempalace)
    if options.mempalace:
        versions[BASELINE] = _mempalace_trial.version(options.mempalace)
    contenders = _contenders(options)
    with tempfile.TemporaryDirectory(prefix="palacelog-speed-") as folder:
        scratch = Path(folder).resolve()
        if options.corpus:
            corpus = _corpus.copy_of(options.corpus, scratch / "corpus")
        else:
            corpus = _corpus.standard_library(scratch / "corpus")
        sizes = _corpus.sizes(corpus)
        _round("warm-up", contenders, _corpus.standard_library(scratch / "few", _WARM_UP_BYTES))
        trials = _rounds(contenders, corpus, options.repeat)
    report = {
        "hardware": _hardware.describe(),
        "versions": versions,
        "corpus": {"files": len(sizes), "bytes": sum(sizes.values())},
        "rounds": options.repeat,
        **summarise(trials),
        "warnings": _unfiled(trials, set(sizes)),
    }
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        show(report)
    if report["warnings"] and not options.corpus:
        raise BenchmarkError("the tools did not do the same work, so the figures do not compare")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--corpus", type=Path, metavar="DIR", help="default: 500 KB of the standard library")
    add("--mempalace", type=Path, metavar="VENV", help="the environment that holds MemPalace")
    add("--install-mempalace", action="store_true", help="create that environment if need be")
    add("--mempalace-all-cores", action="store_true", help="also run it with a thread per core")
    add("--repeat", type=int, default=3, metavar="N", help="how many rounds (default: 3)")
    add("--json", action="store_true", help="print the figures as JSON")
    options = parser.parse_args()
    if options.repeat < 1:
        parser.error("--repeat must be at least 1")
    if (options.install_mempalace or options.mempalace_all_cores) and not options.mempalace:
        parser.error("name MemPalace's environment with --mempalace")
    return options


def _contenders(options: argparse.Namespace) -> Contenders:
    contenders = {
        "palacelog": _palacelog_trial.trial,
        "palacelog, worker off": partial(_palacelog_trial.trial, worker=False),
        KEYWORDS_ONLY: partial(_palacelog_trial.trial, wait=False),
    }
    if options.mempalace:
        contenders[BASELINE] = partial(_mempalace_trial.trial, venv=options.mempalace)
    if options.mempalace_all_cores:
        threads = _hardware.cores()
        contenders[f"{BASELINE}, all cores"] = partial(contenders[BASELINE], threads=threads)
    return contenders


def _rounds(contenders: Contenders, corpus: Path, count: int) -> dict[str, list[Trial]]:
    order, rounds = list(contenders.items()), []
    for number in range(1, count + 1):
        rounds.append(_round(f"round {number} of {count}", dict(order), corpus))
        order.insert(0, order.pop())
    return {name: [trials[name] for trials in rounds] for name in contenders}


def _round(label: str, contenders: Contenders, corpus: Path) -> dict[str, Trial]:
    trials = {}
    for name, trial in contenders.items():
        with tempfile.TemporaryDirectory(dir=corpus.parent) as folder:
            trials[name] = trial(corpus, Path(folder))
        _note(f"{label}: {name} mined in {trials[name].mine.seconds:.2f} s")
    return trials


def _unfiled(trials: dict[str, list[Trial]], files: set[str]) -> list[str]:
    warnings = []
    for name, each in trials.items():
        if missing := sorted({file for trial in each for file in files - trial.files}):
            warnings.append(f"{name} left out {len(missing)} files, such as {missing[0]}")
    return warnings


def _note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    run(main)
