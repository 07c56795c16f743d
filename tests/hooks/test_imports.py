"""The stand-ins for libraries, in a fresh process as a hook has."""

import subprocess
import sys

_CHECKS = """
import sys
from palacelog.hooks.imports import deferred

with deferred():
    import hashlib, shutil, subprocess
    from pathlib import Path
    import msgspec
    import palacelog.hooks.run
print(sorted({"_hashlib", "inspect", "selectors", "urllib.parse", "bz2"} & set(sys.modules)))

own = hashlib.sha256(b"pear").hexdigest()
assert own == hashlib.new("sha256", b"pear").hexdigest()
assert Path.home().joinpath("a b").as_uri().endswith("a%20b")
assert msgspec.json.schema(int) == {"type": "integer"}
assert shutil.disk_usage(".").total
assert subprocess.run([sys.executable, "-c", "exit(3)"]).returncode == 3
import platform, typing_extensions
assert platform.python_version() and typing_extensions.Self
"""


def test_a_library_is_loaded_only_when_it_is_used_and_then_works():
    done = subprocess.run([sys.executable, "-c", _CHECKS], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("[]", "")
