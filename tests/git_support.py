"""A real git repository whose commits are a minute apart."""

import os
import subprocess
from itertools import count

from tests.support import write


class Repo:
    def __init__(self, folder, *init):
        self.folder = folder
        self.clock = count(1_770_000_000, 60)
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / ".git").exists():
            self.git("init", "-b", "main", *init)

    def git(self, *arguments, stdin=None):
        dates = {}
        if self.clock:
            dates = dict.fromkeys(
                ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], f"{next(self.clock)} +0100"
            )
        identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        command = ["git", "-C", self.folder, *identity, *arguments]
        done = subprocess.run(
            command, check=True, capture_output=True, env=os.environ | dates, input=stdin
        )
        return done.stdout.decode(errors="replace").strip()

    @property
    def head(self):
        return self.git("rev-parse", "HEAD")

    def commit(self, message, *paths):
        """Adds the message as a line to each file, or to one named after its last word."""
        for path in paths or [f"{message.split()[-1].strip('.')}.txt"]:
            before = (self.folder / path).read_text() if (self.folder / path).exists() else ""
            write(self.folder, {path: f"{before}{message}\n"})
        self.git("add", "-A")
        self.git("commit", "-m", message)
        return self.head

    def branch(self, name, *messages):
        """Makes commits on a new branch, and returns to `main`."""
        self.git("switch", "-c", name)
        hashes = [self.commit(message) for message in messages]
        self.git("switch", "main")
        return hashes

    def squash(self, name, message):
        self.git("merge", "--squash", name)
        self.git("commit", "-m", message)
        return self.head

    def prune(self):
        self.git("reflog", "expire", "--expire=now", "--all")
        self.git("gc", "--prune=now")

    def clone(self, folder, *options):
        self.git("clone", *options, self.folder.as_uri(), folder)
        return folder
