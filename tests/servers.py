"""Real servers on loopback, each with a scratch folder of its own."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

from tests.support import eventually

PASSWORD = "s3cret/Pa55"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


def postgresql_programs():
    found = [shutil.which("initdb"), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))]
    return next((Path(one).resolve().parent for one in reversed(found) if one), None)


class PostgreSQL:
    def __init__(self, programs, *settings):
        self._programs, self._count, self.port = programs, 0, free_port()
        self._settings = " ".join(f"-c {one}" for one in (f"port={self.port}", *settings))
        # It refuses to run as root, and another user cannot enter pytest's own folders.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="palacelog-postgresql-"))
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--no-sync", "-U", "hub", "--pwfile=password", "-A", "scram-sha-256")

    def start(self):
        where = "-c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self._run("pg_ctl", "-l", "log", "-o", f"{where} {self._settings}", "start")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "-m", mode, "stop")

    def close(self):
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def connect(self, url, **options):
        import psycopg

        return psycopg.connect(url, **options)

    def url(self, database):
        return f"postgresql://hub:{PASSWORD.replace('/', '%2F')}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        self._count += 1
        with self.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE memory{self._count}")
        return self.url(f"memory{self._count}")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, capture_output=True)


class ChromaServer:
    def __init__(self, folder):
        self.folder, self.port, self.process = folder, free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self):
        program = shutil.which("chroma", path=Path(sys.executable).parent)
        place = ["--path", self.folder, "--host", "127.0.0.1", "--port", str(self.port)]
        self.process = subprocess.Popen([program, "run", *place], stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _answers(self):
        try:
            return urlopen(f"{self.url}/api/v2/heartbeat", timeout=5).status == 200
        except OSError:
            return False
