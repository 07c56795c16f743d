"""How often a rare identifier or path from a repository finds a drawer that holds it first.

An identifier has an underscore or an inner capital, and a path a slash and an extension. It is rare
when at most three drawers hold it. A seeded sample of them is searched for, a quarter of it paths.

    python benchmarks/identifiers.py REPOSITORY
"""

import argparse
import os
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

from _failure import BenchmarkError, run
from _scratch import scratch_environment

from palacelog import Palace

_IDENTIFIER = re.compile(r"\b(?=\w{6})[A-Za-z_]\w*(?:_[A-Za-z0-9]|[a-z][A-Z])\w*\b", re.ASCII)
_PATH = re.compile(r"(?<![\w/.:-])(?:[\w.-]+/)+[\w-]+\.[a-z]{1,4}\b(?![/.-]\w)", re.ASCII)
_RARE = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repository", type=Path)
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(scratch_environment(Path(scratch)), PALACELOG_WORKER="off")
        with Palace() as palace:
            palace.mine(options.repository, wait=True)
            texts = [drawer.text for drawer in palace.drawers()]
            paths = _sample(_PATH, texts, options.count // 4)
            asked = paths + _sample(_IDENTIFIER, texts, options.count - len(paths))
            if not asked:
                raise BenchmarkError(f"{options.repository} has no rare identifier")
            missed = [one for one in asked if not any(one in h.text for h in palace.search(one, 1))]
    print(f"{len(texts):,} drawers; {len(asked)} queries, of which {len(paths)} are paths")
    print(
        f"First: {100 * (1 - len(missed) / len(asked)):.1f}%. Missed: {', '.join(missed) or 'none'}"
    )


def _sample(pattern: re.Pattern, texts: list[str], count: int) -> list[str]:
    holders = Counter(found for text in texts for found in set(pattern.findall(text)))
    rare = sorted(found for found, drawers in holders.items() if drawers <= _RARE)
    return random.Random(0).sample(rare, min(count, len(rare)))


if __name__ == "__main__":
    run(main)
