"""Searching, mining and disk use in palaces of several sizes, measured in turns in one process.

python benchmarks/scale.py longmemeval_s.json --keep palaces
python benchmarks/scale.py longmemeval_s.json --keep palaces --synthetic --sizes 1000000
"""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

import _bare_search
import _hardware
from _failure import BenchmarkError, run
from _large_palace import fill
from _longmemeval_data import questions, sessions
from _scratch import scratch_environment
from _synthetic_vectors import SyntheticEmbedder

from palacelog import Palace

_FILTERS = {
    "no filter": {},
    "one wing of ten": {"wing": "wing3"},
    "three wings": {"wing": ["wing1", "wing2", "wing3"]},
    "one room": {"wing": "wing3", "room": "general"},
    "one hall": {"hall": "hall_advice"},
    "one month": {"since": "2024-01-10", "before": "2024-02-10"},
    "known earlier": {"known_at": 5000},
}
_QUESTIONS = 60
_MINES, _SESSIONS_A_MINE = 5, 20
_TREES = (1_000, 10_000)


def main() -> None:
    options = _options()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.update(scratch_environment(scratch / "home"), PALACELOG_WORKER="off")
        palaces = []
        for size in options.sizes:
            name = f"{size}-synthetic" if options.synthetic else str(size)
            palace = stack.enter_context(Palace((options.keep or scratch) / name))
            if options.synthetic:
                palace._notes.record_embedder()
                palace._services.runtime._embedder = SyntheticEmbedder()
            fill(palace, options.data, size, by_line=options.synthetic)
            stack.enter_context(palace._services.runtime.index.chroma.kept())  # As the worker does.
            palace.wait()
            _disk(palace)
            palaces.append(palace)
        for palace in palaces:
            _searching(palace, questions(options.data, _QUESTIONS))
        _mining(palaces, options.data, scratch)
        if not options.synthetic:
            _mining_again(scratch)
    print(_hardware.describe())


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("data", type=Path, help="LongMemEval, for its conversations and questions")
    add("--sizes", type=int, nargs="+", default=[10_000, 100_000], metavar="DRAWERS")
    add("--keep", type=Path, metavar="DIR", help="keep and reuse the palaces here")
    add("--synthetic", action="store_true", help="a drawer for each line, and made-up vectors")
    return parser.parse_args()


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _disk(palace: Palace) -> None:
    count = palace.status().drawers
    parts = {"ledger": "ledger.db*", "views": "derived/views*", "vectors": "derived/vectors.db*"}
    parts["analyses"] = "derived/analyses.db*"
    sizes = {
        name: sum(path.stat().st_size for path in palace.path.glob(pattern)) / count
        for name, pattern in (parts | {"Chroma": "derived/chroma-*/**/*"}).items()
    }
    listed = ", ".join(f"{name} {size:,.0f}" for name, size in sizes.items())
    print(f"{count:,} drawers, {sum(sizes.values()):,.0f} bytes each: {listed}", flush=True)


def _searching(palace: Palace, asked: list[str]) -> None:
    """No question is asked twice in a row, so its vectors are not the last ones used."""
    print(f"Search at {palace.status().drawers:,} drawers, against the bare indexes and model:")
    if not (first := palace.search(asked[0])) or first.notices:
        raise BenchmarkError(f"the search is not whole: {first.notices}")
    for name, filters in _FILTERS.items():
        pairs = [
            (_seconds(partial(palace.search, one, **filters)), _bare_search.seconds(palace, one))
            for one in asked
        ]
        ours, bare = (1000 * median(column) for column in zip(*pairs, strict=True))
        print(f"  {name}: p50 {ours:.1f} ms, bare {bare:.1f} ms, {ours / bare:.2f}x", flush=True)


def _mining(palaces: list[Palace], data: Path, scratch: Path) -> None:
    """New conversations until they are embedded, and the same again with their vectors cached."""
    costs = {(palace, kind): [] for kind in ("embedded", "cached") for palace in palaces}
    chats = sessions(data)
    for _ in range(_MINES):
        some, mark = list(islice(chats, _SESSIONS_A_MINE)), os.urandom(3).hex()
        for (palace, kind), seconds in costs.items():
            said = (
                {"session": f"{mark}{kind}{number}", "role": turn["role"], "text": text}
                for number, turns in enumerate(some)
                for turn in turns
                if (text := turn["content"].replace(". ", f" {mark}. "))
            )
            path = scratch / f"{mark}{kind}.jsonl"
            path.write_text("".join(json.dumps(one) + "\n" for one in said), encoding="utf-8")
            before = palace.status().drawers
            spent = _seconds(partial(palace.mine, path, mode="convos", wing="new", wait=True))
            seconds.append(spent / (palace.status().drawers - before))
    for kind in ("embedded", "cached"):
        each = [1000 * median(costs[palace, kind]) for palace in palaces]
        listed = ", ".join(f"{cost:.2f} ms" for cost in each)
        print(f"Mining a drawer, vectors {kind}: {listed}, {each[-1] / each[0]:.2f}x", flush=True)


def _mining_again(scratch: Path) -> None:
    costs = []
    for count in _TREES:
        tree = scratch / f"tree{count}"
        for number in range(count):
            path = tree / f"part{number // 50}" / f"module{number}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"def answer_{number}():\n    return {number} * {count}\n")
        with Palace(scratch / f"palace{count}") as palace:
            palace.mine(tree)
            costs.append(median(_seconds(partial(palace.mine, tree)) for _ in range(3)) / count)
    listed = ", ".join(f"{c * 1000:.3f} ms at {n:,}" for c, n in zip(costs, _TREES, strict=True))
    print(f"Mining an unchanged file again: {listed} files, {costs[-1] / costs[0]:.2f}x")


if __name__ == "__main__":
    run(main)
