"""A large mine from a cold start: its time, its memory, and searches that are made meanwhile.

python benchmarks/large_mine.py longmemeval_s.json --megabytes 50 --search
python benchmarks/large_mine.py longmemeval_s.json --megabytes 5 --bare
"""

import argparse
import json
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median

import _corpus
import _hardware
from _failure import BenchmarkError, run
from _longmemeval_data import questions
from _palacelog_trial import executable
from _processes import Family
from _scratch import scratch_environment

from palacelog.models.choice import choose_model
from palacelog.models.embedder import load_embedder
from palacelog.projections.vectors.cache import indexed_texts, sentence_texts
from palacelog.settings import DEFAULT_MODEL

_BETWEEN_SEARCHES = 3


def main() -> None:
    options = _options()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        corpus = _corpus.conversations(
            options.data, scratch / "chats", int(options.megabytes * 1e6)
        )
        place = (options.keep or scratch / "palace").resolve()
        if place.exists():
            raise BenchmarkError(f"{place} exists, and the mine has to begin with nothing")
        environment = scratch_environment(scratch / "home") | {"PALACELOG_WORKER": "on"}

        def commands(name: str):
            (scratch / name).mkdir()
            family = stack.enter_context(closing(Family(environment, scratch / name)))
            return partial(family.run, executable(), "--palace", place)

        miner, searcher = commands("miner"), commands("searcher")
        stack.callback(miner, "worker", "stop")
        asked = cycle(questions(options.data, 50))
        with ThreadPoolExecutor() as pool:
            mining = pool.submit(miner, "mine", corpus, "--mode", "convos", "--wing", "chats")
            meanwhile = []
            while options.search and not wait([mining], _BETWEEN_SEARCHES).done:
                meanwhile.append(searcher("search", next(asked)).seconds)
            mine = mining.result()
        status = json.loads(miner("status", "--json").output)
        if any(status["lag"].values()):
            raise BenchmarkError(
                f"the mine returned before it had embedded it all: {status['lag']}"
            )
        print(f"{status['drawers']:,} drawers in {mine.seconds:.1f} s")
        print(f"Peak memory of all processes: {mine.peak_bytes / 1e6:.0f} MB")
        if meanwhile:
            afterwards = [searcher("search", next(asked)).seconds for _ in range(20)]
            print(f"{len(meanwhile)} searches meanwhile: {_spread(meanwhile)}")
            print(f"{len(afterwards)} searches afterwards: {_spread(afterwards)}")
        if options.bare:
            bare = _bare_seconds(place)
            print(f"The bare model: {bare:.1f} s, so the mine took {mine.seconds / bare:.2f}x")
    print(_hardware.describe())


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("data", type=Path, help="LongMemEval, for its conversations")
    add("--megabytes", type=float, default=5, help="how much text to mine (default: 5)")
    add("--search", action="store_true", help="search now and then while the mine runs")
    add("--bare", action="store_true", help="also time the model alone on the same text")
    add("--keep", type=Path, metavar="DIR", help="leave the palace here")
    return parser.parse_args()


def _spread(seconds: list[float]) -> str:
    ninth = sorted(seconds)[len(seconds) * 9 // 10]
    return f"median {median(seconds):.2f} s, p90 {ninth:.2f} s, at most {max(seconds):.2f} s"


def _bare_seconds(palace: Path) -> float:
    """On the texts that the mine embedded, with the model loaded and every core at work."""
    wanted = {}
    with closing(sqlite3.connect(next(palace.glob("derived/views-*.db")))) as views:
        for row in views.execute("SELECT text, segments FROM passages"):
            wanted |= indexed_texts(*row) | sentence_texts(*row)
    texts = [text for some in wanted.values() for text in some]
    embedder = load_embedder(choose_model(DEFAULT_MODEL, palace))
    embedder.embed_query("warm")
    started = time.perf_counter()
    for _ in embedder.embed(texts):
        pass
    return time.perf_counter() - started


if __name__ == "__main__":
    run(main)
