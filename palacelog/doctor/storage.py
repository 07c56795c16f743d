"""The slower checks of the settings, the ledger, its backups, the model and the indexes."""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PurePath

from filelock import Timeout
from sqlalchemy import func, select

from palacelog.backup.archive import manifest_of
from palacelog.backup.create import last_automatic
from palacelog.doctor.findings import CheckContext, Finding, local_time, note, ok, problem
from palacelog.errors import (
    LedgerError,
    RemoteError,
    SettingsError,
    SourceError,
    WorkerSuspended,
    by_keywords,
)
from palacelog.ledger.purge import unfinished_purge
from palacelog.ledger.store import Ledger
from palacelog.locks import file_lock
from palacelog.models.catalog import Endpoint, file_sha256
from palacelog.models.choice import SWITCH_COMMAND, ModelChoice, choose_model, is_mostly_not_english
from palacelog.models.download import find_converted, repository_folder, snapshot, stored
from palacelog.projections import runner
from palacelog.projections.database import Busy, Damaged
from palacelog.projections.drawers.queries import counts as drawer_counts
from palacelog.projections.tables import drawers, passages
from palacelog.projections.vectors.chroma import Chroma, Server
from palacelog.projections.vectors.index import VectorIndex, refusal_notice
from palacelog.projections.views import Views
from palacelog.services.gate_out import visible_scope
from palacelog.services.split_projects import find_splits
from palacelog.settings import Settings, config_path, home
from palacelog.settings_edit import all_problems
from palacelog.text.labels import counted

_APPEND_BYTES = 256_000  # Judged: what a large append adds to the write-ahead log.

# SQLite is unsafe on a network drive and in a synchronised folder.
_NETWORKS = re.compile(
    r"nfs\d?|cifs|smb\w*|afpfs|afs|ceph|lustre|gpfs|glusterfs|davfs|webdav|drvfs|vboxsf|prl_fs"
    r"|fuse\.(sshfs|rclone|s3fs|gcsfuse|glusterfs|gvfsd-fuse|vmhgfs-fuse)"
)
_SYNCHRONISED = re.compile(
    r"(Dropbox|OneDrive)( [-(].*)?|Google ?Drive|My Drive|iCloud ?Drive|Mobile Documents"
    r"|CloudStorage|Nextcloud|ownCloud|pCloudDrive|MEGAsync|SynologyDrive"
)
_MARKERS = {".stfolder": "Syncthing", ".dropbox.cache": "Dropbox", ".sync/ID": "Resilio Sync"}
_LINUX_MOUNT = re.compile(r"(?m)^\S+ (\S+) (\S+) (\S+) \d+ \d+$")
_BSD_MOUNT = re.compile(r"(?m)^.+? on (/.*) \((\w+)(.*)\)$")
_REMOTE_DRIVE = 4  # Windows' DRIVE_REMOTE.
_MOVE = (
    "Close your assistants, run `palacelog worker stop`, move the folder to a local disk, "
    "and run `palacelog config set palace_path DIR`."
)

_DOWNLOAD = (
    "The next `palacelog mine` or `search` downloads it. With no network, "
    "set embedding_model to a folder that holds it."
)

# Judged: enough drawers to tell the main language, and few enough to read at once.
_LANGUAGE_SAMPLE_SIZE = 200


def settings(context: CheckContext) -> Iterator[Finding]:
    causes = all_problems()
    for cause in causes:
        yield problem(cause, "Edit that file, or use `palacelog config set` or `config unset`.")
    if not causes:
        yield ok(str(config_path()) if config_path().exists() else "The defaults")


def writing(context: CheckContext) -> Iterator[Finding]:
    """Takes the write lock and grows a file, as an append would."""
    layout = context.layout
    if context.ledger is None:
        return
    try:
        with context.ledger.connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.execute("ROLLBACK")
    except LedgerError as error:
        yield problem(
            f"Nothing can be stored: {error}",
            "If it is locked, end the program that holds it, such as a `sqlite3` shell or a "
            "suspended palacelog. Otherwise make the file and its disk writable.",
        )
        return
    try:
        with tempfile.TemporaryFile(dir=layout.root, buffering=0) as probe:
            if os.name == "posix":  # The gap takes no space, and meets any limit on a file's size.
                probe.seek(layout.ledger.stat().st_size + _APPEND_BYTES)
            probe.write(b"\0")
    except OSError as error:
        yield problem(
            f"The ledger cannot grow: {error.strerror}",
            "Free some space, raise your quota or `ulimit -f`, or make its folder writable.",
        )
    else:
        yield ok("The ledger can be written")


def backups(context: CheckContext) -> Iterator[Finding]:
    layout, hours = context.layout, context.settings.backup_hours
    if context.ledger is None:
        return
    if not hours:
        yield ok("Turned off by backup_hours")
        return
    repair = context.palace_repair(lambda palace: palace.backup_if_due())
    fix = "Run `palacelog doctor --fix`, which takes one."
    try:
        newest = manifest_of(path) if (path := last_automatic(layout)) else None
    except SourceError as error:
        yield problem(f"The newest backup, {path}, is damaged: {error}", fix, repair)
        return
    first, last = _written_here(context.ledger, after=newest.events if newest else 0)
    taken = newest.created.timestamp() if newest else 0
    # A backup is due after one interval, and the worker looks every hour.
    since = max(first, taken) if taken <= time.time() else first  # A wrong clock dated it.
    overdue_at = since + max(2 * hours, hours + 2) * 3600
    if not first or time.time() < overdue_at:
        yield ok(f"The last was taken at {local_time(taken)}" if newest else "None is overdue")
        return
    message = f"A backup is overdue: none holds what was recorded since {local_time(first)}"
    if context.settings.worker == "off":
        fix += " Only the worker takes them unasked. If you make your own, set backup_hours to 0."
    # In a palace that has not been used since, no worker has had the chance.
    yield (problem if last > overdue_at else note)(message, fix, repair)


def purge(context: CheckContext) -> Iterator[Finding]:
    if not (context.ledger and unfinished_purge(context.ledger)):
        return
    try:
        with file_lock(context.layout, "purge").acquire(timeout=0):
            pass
    except Timeout:
        yield note("A purge is under way", "Let it finish.")
    else:
        yield problem(
            "A purge is unfinished, so its text may still be in the palace's files and backups",
            "Run `palacelog maintain`.",
            context.palace_repair(lambda palace: palace.maintain()),
        )


def _written_here(ledger: Ledger, after: int) -> tuple[float, float]:
    """When this copy recorded its first and its last event after event `after`, or zeros."""
    query = (
        "SELECT recorded_at FROM events WHERE number > ? AND +origin IN "
        "(SELECT origin FROM heads WHERE seat IS NOT NULL) ORDER BY number {} LIMIT 1"
    )
    with ledger.connection() as connection:
        rows = [connection.execute(query.format(way), (after,)).fetchone() for way in ("", "DESC")]
    first, last = (datetime.fromisoformat(row[0]).timestamp() if row else 0 for row in rows)
    return first, last


def index_lock(context: CheckContext) -> Iterator[Finding]:
    layout, settings = context.layout, context.settings
    if not (layout.state / "chroma.lock").exists():  # Trying it would create it.
        return
    chroma = Chroma(layout, settings.collection_name, settings.chroma_url)
    try:
        # Its holder finishes a write before it gives way, which takes longer than an append.
        with chroma.locked(context.timeout * 2):
            pass
    except (Busy, WorkerSuspended) as error:
        yield problem(
            by_keywords(error),
            "End the palacelog process that is suspended or stuck. If a large mine is running, "
            "check again after it.",
        )
    else:
        yield ok("The vector index can be opened")


def refused_texts(context: CheckContext) -> Iterator[Finding]:
    if context.ledger is None or (choice := chosen_model(context)) is None:
        return
    if ids := VectorIndex(context.ledger, choice.identity, context.settings).refused():
        yield note(
            refusal_notice(ids),
            "`palacelog wait` tries again. If that lasts, shorten or change the text with "
            "`palacelog edit`, or choose another embedding_model.",
        )


def location(context: CheckContext) -> Iterator[Finding]:
    root = context.layout.root
    if kind := _network(root):
        yield problem(f"{root} is on a network drive ({kind}), where SQLite's locks fail", _MOVE)
    elif service := _synchroniser(root):
        yield problem(f"{root} is synchronised ({service}), which can corrupt SQLite", _MOVE)
    else:
        yield ok("On a local disk")


def network_under(path: PurePath, mounts: str) -> str | None:
    """`mounts` is Linux's table of mounts, or what `mount` prints on macOS."""
    found, depth = None, 0
    for point, kind, options in _LINUX_MOUNT.findall(mounts) or _BSD_MOUNT.findall(mounts):
        folder = PurePath(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), point))
        if path.is_relative_to(folder) and len(folder.parts) >= depth:
            found = "drvfs" if "aname=drvfs" in options else kind  # A Windows drive under WSL.
            depth = len(folder.parts)
    return found if found and _NETWORKS.fullmatch(found) else None


def _network(root: Path) -> str | None:
    if sys.platform == "win32":
        is_remote = ctypes.windll.kernel32.GetDriveTypeW(root.anchor) == _REMOTE_DRIVE
        return root.drive if is_remote else None
    if (table := Path("/proc/self/mounts")).exists():
        return network_under(root, os.fsdecode(table.read_bytes()))
    listed = subprocess.run(["/sbin/mount"], capture_output=True, check=False)
    return network_under(root, os.fsdecode(listed.stdout))


def _synchroniser(root: Path) -> str | None:
    for folder in (root, *root.parents):
        if _SYNCHRONISED.fullmatch(folder.name):
            return folder.name
        for marker, service in _MARKERS.items():
            if os.path.lexists(folder / marker):
                return service
    return None


def model(context: CheckContext) -> Iterator[Finding]:
    if choice := chosen_model(context):
        yield _model_finding(choice)


def lag(context: CheckContext) -> Iterator[Finding]:
    """Readers catch up and replace a damaged index by themselves, so neither is a problem."""
    if context.ledger is None or (choice := chosen_model(context)) is None:
        return
    head = context.ledger.head()
    views, vectors = _positions(context.ledger, choice, context.settings)
    behind = [
        f"the {name} by {counted(head - position, 'event')}"
        for name, position in (("keyword index", views), ("vector index", vectors))
        if position < head
    ]
    if not behind:
        yield ok("Every index has reached the ledger's head")
        return
    is_here = (
        context.depth == "doctor"  # No other repairs, and hashing the model takes time.
        and not isinstance(choice.source, Endpoint)
        and _model_finding(choice).level == "ok"
    )
    repair = context.palace_repair(lambda palace: palace.wait()) if is_here else None
    yield note(f"Behind the ledger: {', and '.join(behind)}", "Run `palacelog wait`.", repair)


def chroma_server(context: CheckContext) -> Iterator[Finding]:
    if url := context.settings.chroma_url:
        try:
            Server(context.settings.collection_name, url, context.layout).check()
        except RemoteError as error:
            yield problem(
                by_keywords(error), "Start it, or run `palacelog config unset chroma_url`."
            )
        else:
            yield ok(f"The Chroma server at {url} answers")


def chosen_model(context: CheckContext) -> ModelChoice | None:
    try:
        return (
            choose_model(context.settings.embedding_model, home()) if context.has_settings else None
        )
    except SettingsError:  # The check of the settings reports it.
        return None


def _model_finding(choice: ModelChoice) -> Finding:
    if isinstance(choice.source, Endpoint):
        return ok(f"{choice.name}, at {choice.source.url}, which is sent every text and query")
    absent = note(f"{choice.name} is not downloaded yet", _DOWNLOAD)
    if (found := stored(choice)) is None:
        return absent
    source, files, _ = found
    if isinstance(source, Path):
        return ok(f"{choice.name}, in {source}")
    is_built = files.config and find_converted(source, files.weights, files.config)
    for file in [files.tokenizer] if is_built else files.present():
        path = snapshot(source) / file.name
        if not path.is_file():
            return absent
        if file_sha256(path) != file.sha256:
            return problem(f"{path} is damaged", _DOWNLOAD)
    return ok(f"{choice.name}, in {repository_folder(source.repository)}")


def _positions(ledger: Ledger, choice: ModelChoice, settings: Settings) -> tuple[int, int]:
    """Read from the files directly, since the usual ways create and repair them."""
    try:
        with Views(ledger, lambda _: None).current_file().reading() as connection:
            found = runner.checkpoint(connection)
        is_usable = found.versions == runner.versions()
        views = found.number if is_usable and found.hash == ledger.hash_at(found.number) else 0
    except Damaged:
        views = 0
    try:
        state = VectorIndex(ledger, choice.identity, settings).current().state()
        return views, state.number if state.hash == ledger.hash_at(state.number) else 0
    except Damaged:
        return views, 0


def language(context: CheckContext) -> Iterator[Finding]:
    choice = chosen_model(context)
    if choice is None or not choice.english_only:
        return
    if context.ledger and is_mostly_not_english(_sample(context.ledger)):
        cause = "Most drawers are not in English"
    elif context.settings.language != "en":
        cause = f"The language of your notes is set to {context.settings.language}"
    else:
        return
    yield note(f"{cause}, and {choice.name} reads only English", f"Run `{SWITCH_COMMAND}`.")


def split_projects(context: CheckContext) -> Iterator[Finding]:
    if (ledger := context.ledger) is None:
        return
    try:
        with Views(ledger, lambda _: None).current_file().reading() as views:
            sizes = drawer_counts(views, "wing", visible_scope(views, context.settings, None))
    except Damaged:  # The check of the lag reports it.
        return
    for split in find_splits(ledger, sizes, context.settings.confidential_wings):
        yield note(split.message, split.fix)


def _sample(ledger: Ledger) -> list[str]:
    """Live drawers, spread evenly over the palace's history."""
    live = drawers.c.retired.is_(None)
    numbered = select(drawers.c.passage, func.row_number().over(order_by=drawers.c.row).label("n"))
    rows = numbered.where(live).subquery()
    try:
        with Views(ledger, lambda _: None).current_file().reading() as connection:
            count = connection.scalar(select(func.count()).where(live)) or 0
            chosen = select(rows.c.passage).where(
                rows.c.n % (count // _LANGUAGE_SAMPLE_SIZE + 1) == 0
            )
            return list(
                connection.scalars(select(passages.c.text).where(passages.c.id.in_(chosen)))
            )
    except Damaged:  # The check of the lag reports it.
        return []
