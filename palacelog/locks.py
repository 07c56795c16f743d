"""Locks between processes. The operating system releases them when their holder dies."""

from filelock import BaseFileLock, FileLock

from palacelog.layout import Layout, private_folder


def file_lock(layout: Layout, name: str) -> BaseFileLock:
    # Locks live in state/, so that deleting derived/ cannot hand one to two holders.
    return FileLock(private_folder(layout.state) / f"{name}.lock", mode=0o600, thread_local=False)
