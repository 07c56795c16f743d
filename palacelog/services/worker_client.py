"""Finding, starting, stopping and talking to a palace's worker, without loading what it loads."""

import hmac
import os
import re
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from palacelog import errors
from palacelog.errors import PalaceError, WorkerSuspended
from palacelog.layout import Layout, write_atomically
from palacelog.results import Fact, Hit, Hits, Progress, WorkerStatus
from palacelog.services.config import Config
from palacelog.services.requests import SearchRequest
from palacelog.suspension import CHECK_SECONDS, refuse_if_suspended
from palacelog.text.names import make_id
from palacelog.version import VERSION

if TYPE_CHECKING:
    from palacelog.services.worker_process import WorkerProcess


HOST = "127.0.0.1"

# The timeouts are judgements: long enough for a worker that is loading the model on a busy machine,
# and short enough that a hung one is given up on.
_HANDSHAKE_TIMEOUT_SECONDS = 10.0
_ANSWER_TIMEOUT_SECONDS = 120.0
_START_STOP_TIMEOUT_SECONDS = 30.0
# Short, since a caller is waiting for the worker to start or stop.
_POLL_SECONDS = 0.02


class WorkerUnavailable(Exception):
    """The worker did not answer."""


class Address(Struct, frozen=True, kw_only=True):
    """What a running worker writes to state/worker.json, which only its user can read."""

    pid: int
    port: int
    token: str
    version: str
    settings: str

    @classmethod
    def read(cls, layout: Layout) -> "Address | None":
        try:
            return msgspec.json.decode(layout.worker_address.read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return None

    def write(self, layout: Layout) -> None:
        write_atomically(layout.worker_address, msgspec.json.encode(self))

    def proof(self, challenge: str) -> str:
        return hmac.new(self.token.encode(), challenge.encode(), "sha256").hexdigest()


class Failure(Struct, frozen=True):
    type: str
    message: str


class Reply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An answer to a request, or one line of a streamed answer."""

    error: Failure | None = None
    hits: list[Hit] = []
    facts: list[Fact] = []
    notices: list[str] = []
    elsewhere: dict[str, int] = {}
    weak: bool = False
    unknown_words: list[str] = []
    progress: tuple[str, int, int] | None = None
    done: bool = False


def settings_digest(config: Config) -> str:
    """Equal for two processes that may do each other's work."""
    return make_id(
        config.model.identity, config.settings.collection_name, config.settings.chroma_url
    )


class _WatchedSocket(socket.socket):
    """Waits for a busy worker as long as its timeout allows, but not for a suspended one."""

    pid: int

    def recv_into(self, *arguments: Any, **options: Any) -> int:
        timeout = self.gettimeout() or 0
        deadline = time.monotonic() + timeout
        self.settimeout(CHECK_SECONDS)
        try:
            while True:
                try:
                    return super().recv_into(*arguments, **options)
                except TimeoutError:
                    refuse_if_suspended(None, self.pid)
                    if time.monotonic() > deadline:
                        raise
        finally:
            self.settimeout(timeout)


class WorkerConnection:
    """One request to a worker that has shown that it is this palace's. Raises WorkerUnavailable."""

    def __init__(self, address: Address, timeout: float = _HANDSHAKE_TIMEOUT_SECONDS) -> None:
        self.address = address
        self._connection = HTTPConnection(HOST, address.port, timeout=timeout)
        # A killed worker's port may be anyone's by now, and must see no token and no query.
        challenge = os.urandom(16).hex()
        with self._translating_errors():
            self._connection.connect()
            watched = _WatchedSocket(fileno=self._connection.sock.detach())
            watched.settimeout(timeout)
            watched.pid, self._connection.sock = address.pid, watched
            self._connection.request("GET", f"/health?challenge={challenge}")
            if address.proof(challenge).encode() not in self._connection.getresponse().read(4096):
                raise HTTPException("another program has its port")
            self._connection.auto_open = False
            self._connection.sock.settimeout(_ANSWER_TIMEOUT_SECONDS)

    def close(self) -> None:
        self._connection.close()

    def search(self, request: SearchRequest) -> Hits:
        with closing(self), self._translating_errors():
            reply = _reply(self._post("/private/search", request).read())
        hits = Hits(reply.hits, reply.notices, reply.elsewhere, reply.facts)
        hits.weak, hits.unknown_words = reply.weak, reply.unknown_words
        return hits

    def wait(self, progress: Progress, notify: Callable[[str], None]) -> None:
        with closing(self), self._translating_errors():
            for line in self._post("/private/wait", {}):
                reply = _reply(line)
                for notice in reply.notices:
                    notify(notice)
                if reply.progress:
                    progress(*reply.progress)
                if reply.done:
                    return
            raise HTTPException("it stopped")

    def stop(self) -> None:
        with closing(self), self._translating_errors():
            _reply(self._post("/private/stop", {}).read())

    def _post(self, route: str, body: object) -> HTTPResponse:
        headers = {
            "Authorization": f"Bearer {self.address.token}",
            "Content-Type": "application/json",
        }
        self._connection.request("POST", route, msgspec.json.encode(body), headers)
        return self._connection.getresponse()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, HTTPException, msgspec.DecodeError, WorkerSuspended) as error:
            self.close()
            raise WorkerUnavailable(f"The worker did not answer ({error})") from error


def _reply(data: bytes) -> Reply:
    reply = msgspec.json.decode(data, type=Reply)
    if reply.error:
        kind = getattr(errors, reply.error.type, None)
        if isinstance(kind, type) and issubclass(kind, errors.PalaceError):
            raise kind(reply.error.message)
        raise HTTPException(reply.error.message)
    return reply


class Worker:
    """The resident process that keeps the model warm. Everything also works without it."""

    def __init__(self, config: Config, wanted: bool | None) -> None:
        self._config = config
        self._wanted = wanted if config.settings.worker == "on" else False
        self._process: WorkerProcess | None = None

    def status(self) -> WorkerStatus:
        try:
            connection = self._connect()
        except PalaceError as error:
            silent = Address.read(self._config.layout)
            pid, port = (silent.pid, silent.port) if silent else (None, None)
            return WorkerStatus(running=True, pid=pid, port=port, problem=str(error))
        if connection is None:
            return WorkerStatus(running=False)
        connection.close()
        found = connection.address
        return WorkerStatus(running=True, pid=found.pid, port=found.port, version=found.version)

    def start(self) -> WorkerStatus:
        if self._config.settings.worker == "off":
            raise PalaceError("the worker is turned off, by PALACELOG_WORKER or the settings")
        if connection := self._connect_if_compatible() or self._start_and_connect():
            connection.close()
        return self.status()

    def viewer(self) -> str:
        """Start the worker, and return the viewer's address, which holds the token."""
        port, wanted = self.start().port, self._config.settings.worker_port
        if port is None or (address := Address.read(self._config.layout)) is None:
            raise PalaceError(f"the worker has stopped; see {self._config.layout.worker_log}")
        if wanted not in (0, port):
            self._config.notify(f"Port {wanted} is taken, so the worker listens on {port}.")
        return f"http://{HOST}:{port}/?token={address.token}"

    def stop(self) -> bool:
        """Return whether one was running."""
        if not self._config.layout.state.is_dir():
            return False
        process, deadline = self._worker_process(), time.monotonic() + _START_STOP_TIMEOUT_SECONDS
        was_running = asked = False
        while process.is_running():
            if not was_running:
                process.resume()  # A suspended worker then closes its files as any other does.
            was_running = True
            try:
                if not asked and (connection := self._connect()):
                    with suppress(WorkerUnavailable):  # The loop finds out whether it went.
                        connection.stop()
                        asked = True
            except PalaceError as error:
                self._config.notify(f"Killing the worker, because {error}")
                process.kill()
                asked = True
            if time.monotonic() > deadline:
                address = Address.read(self._config.layout)
                raise PalaceError(f"the worker (process {address and address.pid}) does not stop")
            time.sleep(_POLL_SECONDS)
        return was_running

    def restart(self) -> WorkerStatus:
        self.stop()
        return self.start()

    def connection(self) -> WorkerConnection | None:
        """A connection for one request, or None when the caller must do the work itself."""
        if self._wanted is False:
            return None
        try:
            return self._connect_if_compatible() or (
                self._start_and_connect() if self._wanted else None
            )
        except PalaceError as error:
            self._config.notify(f"Working without the worker: {error}")
            if not isinstance(error, WorkerSuspended):  # That is quick to find out again.
                self._wanted = False
            return None

    def wake_up(self) -> None:
        """Start a worker to index new events, if one is wanted. This does not wait for it."""
        if self._wanted:
            try:
                self._worker_process().launch()
                if self._config.layout.worker_address.exists():
                    refuse_if_suspended(self._config.layout)
            except PalaceError as error:
                self._config.notify(f"Working without the worker: {error}")

    def _connect_if_compatible(self) -> WorkerConnection | None:
        """The running worker if it fits this process. One that is outdated is stopped."""
        if (connection := self._connect()) is None:
            return None
        theirs, ours = _release(connection.address.version), _release(VERSION)
        if theirs >= ours and connection.address.settings == settings_digest(self._config):
            return connection
        connection.close()
        if theirs > ours:
            raise PalaceError(f"it is of the newer palacelog {connection.address.version}")
        self.stop()
        return None

    def _start_and_connect(self) -> WorkerConnection:
        process, deadline = self._worker_process(), time.monotonic() + _START_STOP_TIMEOUT_SECONDS
        next_check = time.monotonic() + CHECK_SECONDS
        while time.monotonic() < deadline:
            process.launch()
            if connection := self._connect_if_compatible():
                return connection
            if time.monotonic() > next_check:  # It may be suspended before it has an address.
                refuse_if_suspended(self._config.layout)
                next_check = time.monotonic() + CHECK_SECONDS
            time.sleep(_POLL_SECONDS)
        raise PalaceError(f"the worker does not answer; see {self._config.layout.worker_log}")

    def _connect(self) -> WorkerConnection | None:
        """None when no worker listens. Raises when one runs, but is suspended or hangs."""
        if (address := Address.read(self._config.layout)) is None:
            return None
        try:
            return WorkerConnection(address)
        except WorkerUnavailable as error:
            is_silent = isinstance(error.__cause__, TimeoutError | WorkerSuspended)
            if not (is_silent and self._worker_process().is_running()):
                return None  # A killed worker leaves its address behind.
        refuse_if_suspended(self._config.layout)
        raise PalaceError(
            f"the worker (process {address.pid}) has been silent for "
            f"{_HANDSHAKE_TIMEOUT_SECONDS:g} s; `palacelog worker restart` replaces it"
        )

    def _worker_process(self) -> "WorkerProcess":
        if self._process is None:
            from palacelog.services.worker_process import WorkerProcess

            self._process = WorkerProcess(self._config.layout)
        return self._process


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
