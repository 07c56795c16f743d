"""palacelog, driven through its command line."""

import json
import shutil
import sysconfig
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from _failure import BenchmarkError
from _processes import Family
from _scratch import scratch_environment
from _trial import QUERY, RESULTS, SEARCHES, WING, Trial


def trial(corpus: Path, folder: Path, *, worker: bool = True, wait: bool = True) -> Trial:
    """Mine into a new palace, with no worker running beforehand, search it and rebuild it."""
    environment = scratch_environment(folder / "home")
    family = Family(environment | {"PALACELOG_WORKER": "on" if worker else "off"}, folder)
    palacelog = partial(family.run, executable(), "--palace", folder / "palace")
    with ExitStack() as cleanup:
        cleanup.callback(family.close)
        if worker:
            cleanup.callback(palacelog, "worker", "stop")
        mine = palacelog("mine", corpus, "--wing", WING, *([] if wait else ["--no-wait"]))
        if wait and worker and not family.living():
            raise BenchmarkError("no worker was seen, so its memory would not be counted")
        searches, rebuild = [], None
        if wait:
            lag = json.loads(palacelog("status", "--json").output)["lag"]
            if any(lag.values()):
                raise BenchmarkError(f"palacelog returned before it had embedded it all: {lag}")
            search = ("search", QUERY, "--wing", WING, "--limit", RESULTS)
            searches = [palacelog(*search) for _ in range(1 + SEARCHES)][1:]
            rebuild = palacelog("rebuild")
        drawers = json.loads(palacelog("drawers", "--json").output)
        words = " ".join(drawers[0]["text"].split()[:20]) if drawers else QUERY
        if not json.loads(palacelog("search", "--json", "--", words).output):
            raise BenchmarkError("palacelog does not find what it mined")
    return Trial(mine, searches, len(drawers), {drawer["source"] for drawer in drawers}, rebuild)


def executable() -> str:
    if found := shutil.which("palacelog", path=sysconfig.get_path("scripts")):
        return found
    raise BenchmarkError("palacelog is not installed beside this Python; run `make setup`")
