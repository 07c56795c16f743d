"""Whether the palace lies where SQLite is unsafe: on a network, or in a synchronised folder."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

from palacelog.hooks._doctor.findings import Exam, Finding, ok, problem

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
_REMOTE_DRIVE = 4
_MOVE = (
    "Close your assistants, run `palacelog worker stop`, move the folder to a local disk, "
    "and run `palacelog config set palace_path DIR`."
)


def location(exam: Exam) -> Iterator[Finding]:
    root = exam.layout.root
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
        import ctypes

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
