"""What one more drawer or triple, and a wake-up, cost in a palace ten times as large.

Both palaces hold real conversations, as many made-up triples as drawers, and no vectors. The two
are measured in turns, in one process.

    python benchmarks/growth.py longmemeval_s.json
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import _hardware
from _failure import BenchmarkError, run
from _large_palace import fill
from _scratch import scratch_environment

from palacelog import Palace

_WORK = {
    "save, then wake-up": lambda palace, mark: (
        palace.save(f"We decided to use library{mark} for the queue.", wing="wing1"),
        palace.wake_up("wing1"),
    ),
    "add a triple, then wake-up": lambda palace, mark: (
        palace.graph.add_triple(f"Maya {mark}", "leads", "wing1"),
        palace.wake_up("wing1"),
    ),
    "wake-up of every wing": lambda palace, _: (palace.wake_up(),),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path, help="LongMemEval, for its conversations")
    parser.add_argument("--size", type=int, default=10_000, help="of the smaller palace")
    parser.add_argument("--repeat", type=int, default=40)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse the palaces here")
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ.update(scratch_environment(scratch / "home"), PALACELOG_WORKER="off")
        palaces = []
        for size in (options.size, options.size * 10):
            palace = stack.enter_context(Palace((options.keep or scratch) / str(size)))
            fill(palace, options.data, size, size)
            print(f"{palace.status().drawers:,} drawers, {size:,} triples", flush=True)
            palaces.append(palace)
        for name, work in _WORK.items():
            rounds = [[_seconds(work, one) for one in palaces] for _ in range(options.repeat)]
            small, large = map(median, zip(*rounds, strict=True))
            print(f"{name}: {small * 1000:.1f} ms, {large * 1000:.1f} ms, {large / small:.2f}x")
    print(_hardware.describe())


def _seconds(work, palace: Palace) -> float:
    started = time.perf_counter()
    *_, context = work(palace, os.urandom(4).hex())
    seconds = time.perf_counter() - started
    if not context.ids:
        raise BenchmarkError("the wake-up is empty")
    return seconds


if __name__ == "__main__":
    run(main)
