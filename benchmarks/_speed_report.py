"""The speed benchmark's figures: medians over the rounds, and ratios to the baseline."""

from statistics import median

from _processes import Run
from _trial import Trial
from rich import box
from rich.console import Console
from rich.table import Table

BASELINE = "MemPalace"
KEYWORDS_ONLY = "palacelog --no-wait"

_TITLES = {"mine": "Mine, until fully embedded", "search": "Search, warm", "rebuild": "Rebuild"}


def summarise(trials: dict[str, list[Trial]]) -> dict[str, dict[str, dict]]:
    mines = {name: [trial.mine for trial in each] for name, each in trials.items()}
    searches = {
        name: [run for trial in each for run in trial.searches] for name, each in trials.items()
    }
    rebuilds = {
        name: [trial.rebuild for trial in each if trial.rebuild] for name, each in trials.items()
    }
    filed = {
        name: {"files": len(each[0].files), "drawers": each[0].drawers}
        for name, each in trials.items()
    }
    timed = {"mine": mines, "search": searches, "rebuild": rebuilds}
    return {task: _compared(runs) for task, runs in timed.items()} | {"filed": filed}


def show(report: dict) -> None:
    console = Console()
    for task, title in _TITLES.items():
        console.print(_table(title, report[task]))
    corpus = report["corpus"]
    print(
        f"Whole processes; medians of {report['rounds']} rounds. Memory is that of all processes."
    )
    print(f"{KEYWORDS_ONLY} returns once keywords are searchable, before the vectors are done.")
    print(f"Corpus: {corpus['files']} files, {corpus['bytes'] / 1000:.0f} KB")
    for name, filed in report["filed"].items():
        print(f"  {name} filed {filed['files']} files as {filed['drawers']} drawers")
    print("Versions:", ", ".join(" ".join(pair) for pair in report["versions"].items()))
    print("Hardware:", report["hardware"])
    for warning in report["warnings"]:
        print("Warning:", warning)


def _compared(runs: dict[str, list[Run]]) -> dict[str, dict]:
    figures = {
        name: {
            "seconds": median(run.seconds for run in each),
            "each": [round(run.seconds, 3) for run in each],
            "cpu_seconds": median(run.cpu_seconds for run in each),
            "peak_mb": median(run.peak_bytes for run in each) / 1e6,
        }
        for name, each in runs.items()
        if each
    }
    if baseline := figures.get(BASELINE):
        for figure in figures.values():
            figure["speedup"] = baseline["seconds"] / figure["seconds"]
            if baseline["peak_mb"]:
                figure["memory_ratio"] = figure["peak_mb"] / baseline["peak_mb"]
    return figures


def _table(title: str, figures: dict[str, dict]) -> Table:
    table = Table(title=title, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)
    table.add_column("", no_wrap=True)
    for heading in ("seconds", "range", "speed", "CPU s", "peak MB", "memory"):
        table.add_column(heading, justify="right", no_wrap=True)
    for name, figure in figures.items():
        table.add_row(
            name,
            f"{figure['seconds']:.2f}",
            f"{min(figure['each']):.2f}-{max(figure['each']):.2f}",
            f"{figure['speedup']:.1f}x" if "speedup" in figure else "",
            f"{figure['cpu_seconds']:.1f}",
            f"{figure['peak_mb']:.0f}",
            f"{figure['memory_ratio']:.2f}x" if "memory_ratio" in figure else "",
        )
    return table
