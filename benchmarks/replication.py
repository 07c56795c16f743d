"""A first copy through a remote, and then exchanges of ten events, at two sizes in one run.

python benchmarks/replication.py longmemeval_s.json [--postgresql URL URL]
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from statistics import median

import _hardware
from _failure import BenchmarkError, run
from _large_palace import fill
from _scratch import scratch_environment

from palacelog import Palace

_NEW_EVENTS, _ROUNDS = 10, 15
_DRAWERS_AT_ONCE = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("data", type=Path, help="LongMemEval, for its conversations")
    add("--sizes", type=int, nargs=2, default=[10_000, 100_000], metavar="EVENTS")
    add("--postgresql", nargs=2, metavar="URL", help="an empty database for each size")
    add("--keep", type=Path, metavar="DIR", help="keep and reuse the palaces that are copied")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.update(scratch_environment(scratch / "home"), PALACELOG_WORKER="off")
        sources = [Palace((options.keep or scratch) / str(size)) for size in options.sizes]
        for source, size in zip(map(stack.enter_context, sources), options.sizes, strict=True):
            while (status := source.status()).events < size:
                fill(source, options.data, status.drawers + _DRAWERS_AT_ONCE)
        remotes = {"Folder": [scratch / f"remote-{size}" for size in options.sizes]}
        for kind, places in (remotes | {"PostgreSQL": options.postgresql or []}).items():
            pairs = [
                (source, stack.enter_context(Palace(scratch / f"{kind}-{number}")), place)
                for number, (source, place) in enumerate(zip(sources, places, strict=False))
            ]
            for pair in pairs:
                _first_copy(kind, *pair)
            if pairs:
                rounds = [[_exchange(*pair) for pair in pairs] for _ in range(_ROUNDS)]
                small, large = (1000 * median(column) for column in zip(*rounds, strict=True))
                print(f"{kind}, ten events: {small:.0f} and {large:.0f} ms, {large / small:.2f}x")
    print(_hardware.describe())


def _first_copy(kind: str, source: Palace, copy: Palace, remote: Path | str) -> None:
    marks = {"start": time.perf_counter()}

    def mark(stage: str, *_: int) -> None:
        marks[stage] = time.perf_counter()

    sent = source.replicate(remote, apply=True).sent
    mark("sent")
    if copy.replicate(remote, apply=True, progress=mark).received != sent:
        raise BenchmarkError("not everything arrived")
    ends = [marks["start"], marks["sent"], marks["Receiving"], time.perf_counter()]
    out, back, views = (later - earlier for earlier, later in pairwise(ends))
    print(
        f"{kind}, {sent:,} events: sent in {out:.1f} s, received in {back:.1f} s, "
        f"and indexed for keywords in {views:.1f} s more",
        flush=True,
    )


def _exchange(source: Palace, copy: Palace, remote: Path | str) -> float:
    """From one palace to the other's keyword index."""
    for _ in range(_NEW_EVENTS):
        source.save(f"The deploy of build {os.urandom(4).hex()} went well.", wing="wing0")
    source.status()
    started = time.perf_counter()
    source.replicate(remote, apply=True)
    received = copy.replicate(remote, apply=True).received
    if received != _NEW_EVENTS:
        raise BenchmarkError(f"{received} events arrived")
    return time.perf_counter() - started


if __name__ == "__main__":
    run(main)
