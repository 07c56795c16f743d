"""Finding, starting and stopping a palace's worker."""

import re
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from palacelog._errors import PalaceError
from palacelog._results.basic import WorkerStatus
from palacelog._version import VERSION
from palacelog.palace._setup import Setup
from palacelog.palace._worker.link import HOST, Address, Gone, Link, settings_digest

if TYPE_CHECKING:
    from palacelog.palace._worker.process import Process

_SECONDS = 30.0
_POLL_SECONDS = 0.02


class Worker:
    """The resident process that keeps the model warm. Everything also works without it."""

    def __init__(self, setup: Setup, wanted: bool | None) -> None:
        self._setup = setup
        self._wanted = wanted if setup.settings.worker == "on" else False
        self._process: Process | None = None

    def status(self) -> WorkerStatus:
        if (link := self._connect()) is None:
            return WorkerStatus(running=False)
        link.close()
        found = link.address
        return WorkerStatus(running=True, pid=found.pid, port=found.port, version=found.version)

    def start(self) -> WorkerStatus:
        if self._setup.settings.worker == "off":
            raise PalaceError("the worker is turned off, by PALACELOG_WORKER or the settings")
        if link := self._current() or self._started():
            link.close()
        return self.status()

    def viewer(self) -> str:
        """Start the worker, and return the viewer's address, which holds the token."""
        port, wanted = self.start().port, self._setup.settings.worker_port
        if port is None or (address := Address.read(self._setup.layout)) is None:
            raise PalaceError(f"the worker has stopped; see {self._setup.layout.worker_log}")
        if wanted not in (0, port):
            self._setup.notify(f"Port {wanted} is taken, so the worker listens on {port}.")
        return f"http://{HOST}:{port}/?token={address.token}"

    def stop(self) -> bool:
        """Return whether one was running."""
        if not self._setup.layout.state.is_dir():
            return False
        process, deadline = self._loaded(), time.monotonic() + _SECONDS
        was_running = asked = False
        while process.is_running():
            was_running = True
            if not asked and (link := self._connect()):
                with suppress(Gone):  # The loop finds out whether it went.
                    link.stop()
                    asked = True
            if time.monotonic() > deadline:
                address = Address.read(self._setup.layout)
                raise PalaceError(f"the worker (process {address and address.pid}) does not stop")
            time.sleep(_POLL_SECONDS)
        return was_running

    def restart(self) -> WorkerStatus:
        self.stop()
        return self.start()

    def _link(self) -> Link | None:
        """A link for one request, or None when the caller is to do the work."""
        if self._wanted is False:
            return None
        try:
            return self._current() or (self._started() if self._wanted else None)
        except PalaceError as error:
            self._setup.notify(f"Working without the worker: {error}")
            self._wanted = False
            return None

    def _wake(self) -> None:
        """See that a worker is on its way to take in new events. This waits for nothing."""
        if self._wanted:
            try:
                self._loaded().launch()
            except PalaceError as error:
                self._setup.notify(f"Working without the worker: {error}")

    def _current(self) -> Link | None:
        """The running worker if it fits this process. One that is outdated is stopped."""
        if (link := self._connect()) is None:
            return None
        theirs, ours = _release(link.address.version), _release(VERSION)
        if theirs >= ours and link.address.settings == settings_digest(self._setup):
            return link
        link.close()
        if theirs > ours:
            raise PalaceError(f"it is of the newer palacelog {link.address.version}")
        self.stop()
        return None

    def _started(self) -> Link:
        process, deadline = self._loaded(), time.monotonic() + _SECONDS
        while time.monotonic() < deadline:
            process.launch()
            if link := self._current():
                return link
            time.sleep(_POLL_SECONDS)
        raise PalaceError(f"the worker does not answer; see {self._setup.layout.worker_log}")

    def _connect(self) -> Link | None:
        address = Address.read(self._setup.layout)
        with suppress(Gone):  # A killed worker leaves its address behind.
            return Link(address) if address else None
        return None

    def _loaded(self) -> "Process":
        if self._process is None:
            from palacelog.palace._worker.process import Process  # A warm search never needs it.

            self._process = Process(self._setup.layout)
        return self._process


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
