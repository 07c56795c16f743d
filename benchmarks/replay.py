"""Mining and rebuilding coding histories, against an earlier commit, in turns in one run.

python benchmarks/replay.py DATA --against 1b26340
"""

import argparse
import compileall
import io
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import _coding_data
import _hardware
from _failure import BenchmarkError, run
from _processes import Family, Run
from _scratch import scratch_environment

_ROOT = Path(__file__).resolve().parents[1]
# Where a `palacelog` script of any release starts.
_MAIN = "from palacelog.commands._main import main; main()"


class Checkout:
    """One version of the package, with a palace of its own. Each command is a whole process."""

    def __init__(self, source: Path, folder: Path, histories: Sequence[Path]) -> None:
        self._histories = histories
        self._palace = folder / "palace"
        environment = scratch_environment(folder / "home")
        environment |= {"PYTHONPATH": str(source), "PALACELOG_WORKER": "off"}
        self._family = Family(environment, folder)
        compileall.compile_dir(source / "palacelog", quiet=1)
        loaded = self._family.run(sys.executable, "-c", "import palacelog as p; print(p.__file__)")
        if not Path(loaded.output.strip()).is_relative_to(source):
            raise BenchmarkError(f"Python loads {loaded.output.strip()} instead of {source}")

    def palacelog(self, *arguments: object) -> Run:
        return self._family.run(sys.executable, "-c", _MAIN, "--palace", self._palace, *arguments)

    def mine(self) -> Run:
        shutil.rmtree(self._palace, ignore_errors=True)
        runs = [
            self.palacelog("mine", folder, "--mode", "convos", "--wing", folder.name, "--no-wait")
            for folder in self._histories
        ]
        seconds, cpu_seconds, peaks, _ = zip(*runs, strict=True)
        return Run(sum(seconds), sum(cpu_seconds), max(peaks), "")

    def rebuild_views(self) -> Run:
        return self.palacelog("rebuild", "drawers")

    def rebuild_views_afresh(self) -> Run:
        for path in self._palace.glob("derived/analyses.db*"):
            path.unlink()
        return self.rebuild_views()

    def rebuild(self) -> Run:
        return self.palacelog("rebuild")

    def size(self) -> str:
        status = json.loads(self.palacelog("status", "--json").output)
        return f"{status['events']:,} events, {status['drawers']:,} drawers"


def main() -> None:
    options = _options()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        names = options.history or _coding_data.names(options.data)
        histories = [_coding_data.unpack(options.data, name, scratch / "data") for name in names]
        earlier = Checkout(_export(options.against, scratch / "source"), scratch / "a", histories)
        ours = Checkout(_ROOT, scratch / "b", histories)

        def compare(title: str, work: Callable[[Checkout], Run]) -> None:
            runs = defaultdict(list)
            for checkout in [earlier, ours] * options.repeat:
                runs[checkout].append(work(checkout))
            print(f"| {title} | {_cells(runs[earlier], runs[ours])} |", flush=True)

        print(f"Medians of {options.repeat}: {options.against}, then this checkout.\n")
        print("| Work | Seconds | As fast | CPU seconds | As fast | Peak MB | As large |")
        print("|---|---|---|---|---|---|---|", flush=True)
        compare("Transcripts to keyword search", Checkout.mine)
        compare("Rebuild the SQL views", Checkout.rebuild_views)
        compare("The same without cached analyses", Checkout.rebuild_views_afresh)
        if not options.without_vectors:
            for checkout in (earlier, ours):
                checkout.palacelog("wait")
            compare("Rebuild those and Chroma", Checkout.rebuild)
        print(f"\n{options.against}: {earlier.size()}. This checkout: {ours.size()}.")
    print(_hardware.describe())


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("data", type=Path, help="a folder with NAME.tar.xz and NAME.commits.json")
    add("--against", required=True, metavar="COMMIT", help="a commit of this repository")
    add("--history", action="append", metavar="NAME", help="only this one; may be repeated")
    add("--repeat", type=int, default=3, choices=range(1, 100), metavar="N")
    add("--without-vectors", action="store_true", help="embed nothing, which saves minutes")
    return parser.parse_args()


def _export(commit: str, folder: Path) -> Path:
    command = ["git", "-C", str(_ROOT), "archive", "--end-of-options", commit, "palacelog"]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        raise BenchmarkError(f"git cannot export {commit}: {done.stderr.decode().strip()}")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def _cells(earlier: Sequence[Run], ours: Sequence[Run]) -> str:
    def medians(field: str) -> list[float]:
        return [median(getattr(one, field) for one in runs) for runs in (earlier, ours)]

    times = map(medians, ("seconds", "cpu_seconds"))
    cells = [f"{then:.1f}, {now:.1f} | {then / now:.2f}×" for then, now in times]
    then, now = (peak / 1e6 for peak in medians("peak_bytes"))
    return " | ".join([*cells, f"{then:.0f}, {now:.0f} | {now / then:.2f}×"])


if __name__ == "__main__":
    run(main)
