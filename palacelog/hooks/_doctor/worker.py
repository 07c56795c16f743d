"""Checks of the worker and of its port. They start nothing."""

import os
import socket
from collections.abc import Iterator
from contextlib import closing

from palacelog._layout import Layout
from palacelog._version import VERSION
from palacelog.hooks._doctor.findings import Exam, Finding, note, ok, problem
from palacelog.palace._worker.link import HOST, Address, Gone, Link
from palacelog.palace._worker.process import Process


def worker(exam: Exam) -> Iterator[Finding]:
    layout = exam.layout
    if not _is_running(layout):
        errors = layout.state / "worker.err"
        said = errors.read_text("utf-8", errors="replace").strip() if errors.is_file() else ""
        if exam.settings.worker == "off":
            yield ok("Turned off; every command does its own work")
        elif said or layout.worker_address.exists():
            cause = f"said: {said.splitlines()[-1]}" if said else "was killed"
            fix = f"Run `palacelog worker start`. If it does not stay, see {layout.worker_log}."
            yield note(f"It is not running, and the last one {cause}", fix)
        else:
            yield ok("Not running; it starts when it is needed")
    elif (address := Address.read(layout)) is None:
        yield note("It is starting or stopping", f"If that lasts, see {layout.worker_log}.")
    else:
        yield _greeted(address)


def port(exam: Exam) -> Iterator[Finding]:
    number, layout = exam.settings.worker_port, exam.layout
    if not number or exam.settings.worker == "off":
        return
    if _is_running(layout) and (address := Address.read(layout)) and address.port == number:
        yield ok(f"The worker has port {number}")
        return
    try:
        with socket.socket() as probe:
            if os.name == "posix":  # Connections that are winding down do not count.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((HOST, number))
    except OSError as error:
        yield problem(
            f"The worker cannot have port {number} ({error.strerror}), so HTTP clients miss it",
            "Free it, or choose another with `palacelog config set worker_port N`.",
        )
    else:
        yield ok(f"Port {number} is free")


def _is_running(layout: Layout) -> bool:
    # Asking for a lock that is not there would create it.
    return (layout.state / "worker.lock").exists() and Process(layout).is_running()


def _greeted(address: Address) -> Finding:
    where = f"Process {address.pid}, on port {address.port}"
    try:
        with closing(Link(address)):
            pass
    except Gone as error:
        return problem(f"{where}: {error}", f"End process {address.pid}; another one will start.")
    if address.version != VERSION:
        message = f"{where}, is of palacelog {address.version}, and this is {VERSION}"
        return note(message, "Run `palacelog worker restart` with the newer of the two.")
    return ok(where)
