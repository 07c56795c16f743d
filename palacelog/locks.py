"""Locks between processes. The operating system releases them when their holder dies."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, FileLock, Timeout

from palacelog.layout import Layout, private_folder
from palacelog.suspension import CHECK_SECONDS, refuse_if_suspended

_POLL_SECONDS = 0.01  # Short, since a search may be waiting.


def file_lock(layout: Layout, name: str) -> BaseFileLock:
    # Locks live in state/, so that deleting derived/ cannot hand one to two holders.
    return FileLock(private_folder(layout.state) / f"{name}.lock", mode=0o600, thread_local=False)


@contextmanager
def acquired(layout: Layout, name: str, timeout: float = math.inf) -> Iterator[None]:
    """Hold a lock that the worker may hold. Raises Timeout, or WorkerSuspended."""
    lock, deadline = file_lock(layout, name), time.monotonic() + timeout
    while not lock.is_locked:
        left = max(0, deadline - time.monotonic())
        try:
            lock.acquire(timeout=min(left, CHECK_SECONDS), poll_interval=_POLL_SECONDS)
        except Timeout:
            if left <= CHECK_SECONDS:
                raise
            refuse_if_suspended(layout)
    try:
        yield
    finally:
        lock.release()
