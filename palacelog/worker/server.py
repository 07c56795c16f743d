"""Runs the worker: its port, token, jobs and HTTP server. The caller holds the worker's lock."""

import os
import re
import secrets
import signal
import socket
from contextlib import ExitStack, closing
from pathlib import Path
from types import FrameType

import uvicorn

from palacelog.layout import Layout, write_atomically
from palacelog.mcp.endpoint import token_file
from palacelog.mcp.toolset import to_caller
from palacelog.services.worker_client import HOST, Address, settings_digest
from palacelog.version import VERSION
from palacelog.worker.activity import Activity, log, start_log
from palacelog.worker.app import Api
from palacelog.worker.jobs import Jobs, ResidentPalace

_GRACE_SECONDS = 10  # For running requests to end; well within what `worker stop` waits.


def serve(root: Path) -> None:
    activity = Activity()
    with ExitStack() as stack:
        resident = stack.enter_context(closing(ResidentPalace(root, to_caller(activity.notify))))
        layout = resident.config.layout
        start_log(layout.worker_log, resident.config.settings.log_level)
        resident.open()
        # A killed worker's address could pass for this one's, which has the same token.
        layout.worker_address.unlink(missing_ok=True)
        listener = stack.enter_context(_listener(resident.config.settings.worker_port, layout))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = Address(
            pid=os.getpid(),
            port=listener.getsockname()[1],
            token=_token(token_file(layout.root)),
            version=VERSION,
            settings=settings_digest(resident.config),
        )

        def stop(reason: str) -> None:
            if not server.should_exit:
                log.info("Stopping, because %s", reason)
                server.should_exit = True
                resident.interrupt()

        class Server(uvicorn.Server):
            def handle_exit(self, sig: int, frame: FrameType | None) -> None:
                stop(f"of {signal.Signals(sig).name}")

        server = Server(
            uvicorn.Config(
                Api(resident, address, activity, stop).app,
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                timeout_graceful_shutdown=_GRACE_SECONDS,
            )
        )
        jobs = Jobs(resident, activity, stop)
        jobs.start()
        stack.callback(activity.wait_until_idle, _GRACE_SECONDS)
        stack.callback(jobs.finish)
        address.write(layout)
        stack.callback(layout.worker_address.unlink, missing_ok=True)
        log.info("palacelog %s, process %d, port %d", VERSION, address.pid, address.port)
        server.run(sockets=[listener])


def _listener(wanted: int, layout: Layout) -> socket.socket:
    """Without a setting the last port is tried first, so that links to the viewer last."""
    port_file = layout.state / "port"
    # A port of four or five digits, below 65000; anything else in the file is ignored.
    last = re.fullmatch(
        rb"[1-5]?\d{4}|6[0-4]\d{3}", port_file.read_bytes() if port_file.exists() else b""
    )
    port = wanted or (int(last[0]) if last else 0)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        if not port:
            raise
        log.warning("Port %d cannot be had (%s), so a free one is used", port, error.strerror)
        listener = socket.create_server((HOST, 0))
    if listener.getsockname()[1] != port:
        write_atomically(port_file, b"%d" % listener.getsockname()[1])
    return listener


def _token(path: Path) -> str:
    """The same at every start, since MCP clients keep it in their settings."""
    stored = path.read_bytes().strip() if path.exists() else b""
    if re.fullmatch(rb"[\w-]{32,}", stored):
        path.chmod(0o600)
        return stored.decode()
    token = secrets.token_urlsafe(32)
    write_atomically(path, token.encode())
    return token
