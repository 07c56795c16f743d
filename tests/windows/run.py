"""`make test-windows`: installs our wheel in a Windows Python, and runs main_job.py under Wine.

The Python and the dependencies are kept in build/windows. Wine's prefix, which holds the home and
the palace, is new in each run. Arguments go to pytest.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from palacelog.models.download import hub_cache

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "windows"
PYTHON = BUILD / "python"
VENV = BUILD / "venv"  # As pipx makes one. Its python.exe starts the real one as a child.
PACKAGES = VENV / "Lib" / "site-packages"
PYTHON_VERSION = "3.12"

LINKER = "x86_64-w64-mingw32-ld"
PROGRAMS = {
    "wine": "Debian's wine and wine64",
    "wineserver": "Debian's wine",
    LINKER: "Debian's binutils-mingw-w64-x86-64",
    "micromamba": "conda-forge's package manager",
}

# pip does not finish under Wine 8, so this makes the .exe launchers with the library that pip uses.
MAKE_LAUNCHERS = """
import compileall, importlib.metadata, sysconfig
from distlib.scripts import ScriptMaker
maker = ScriptMaker(None, sysconfig.get_path("scripts"))
maker.clobber, maker.variants = True, {""}
for script in importlib.metadata.distribution("palacelog").entry_points:
    maker.make(f"{script.name} = {script.value}")
compileall.compile_dir(sysconfig.get_path("purelib") + "/palacelog", quiet=1)
"""


def run(*command, **options):
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, **options)


def uv(*arguments):
    run(sys.executable, "-m", "uv", "--quiet", *arguments, "--python", sys.executable, cwd=ROOT)


class Wine:
    """A new Windows 10 that inherits none of the user's variables, with our folders on drive C."""

    def __init__(self, scratch):
        self.drive = scratch / "prefix" / "drive_c"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch),
            "LANG": "C.UTF-8",  # For file names. Windows programs still get cp1252.
            "WINEPREFIX": str(self.drive.parent),
            "WINEDEBUG": "-all",
            # numpy needs functions that Wine's C runtime lacks. The rest would install or ask.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d",
            "HF_HUB_CACHE": r"C:\models",
            "HF_HUB_OFFLINE": "1",
            "ORT_DISABLE_TELEMETRY": "1",
        }

    def boot(self):
        self.drive.parent.mkdir()
        run("wineserver", "--persistent", env=self.environment)
        # The first command starts Wine's own services, which would hold its pipes for good.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        run("wine", "winecfg", "-v", "win10", env=self.environment, **quiet)
        self.run("reg", "add", r"HKCU\Software\Wine\Drivers", "/v", "Graphics", "/d", "null", "/f")
        links = {"python": PYTHON, "venv": VENV, "models": hub_cache()}
        for name, target in links.items():
            (self.drive / name).symlink_to(target)
        shutil.copytree(ROOT / "examples", self.drive / "job" / "examples")
        shutil.copy(Path(__file__).with_name("main_job.py"), self.drive / "job")

    def run(self, *command):
        """Through pipes, since Python under Wine takes a redirected file for an invalid handle."""
        with subprocess.Popen(
            ["wine", *command],
            env=self.environment,
            cwd=self.environment["HOME"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            process.stdin.close()
            for line in process.stdout:
                print(line.decode(errors="replace").rstrip(), flush=True)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)

    def stop(self):
        """Ends the processes of this prefix, and of no other."""
        for option in ("--kill", "--wait"):
            subprocess.run(["wineserver", option], env=self.environment, check=False)


def install_python():
    run(
        *("micromamba", "create", "--quiet", "--yes", "--prefix", PYTHON, "--platform", "win-64"),
        *("--root-prefix", BUILD / "mamba", "--override-channels", "--channel", "conda-forge"),
        f"python={PYTHON_VERSION}",
        env={**os.environ, "HOME": str(BUILD)},  # It lists its environments in the home folder.
    )
    # It puts pip in lib/ beside Lib/, and Windows cannot tell the two apart.
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)
    # onnxruntime asks for the system's version, and Wine 8 hangs on that WMI query.
    (PYTHON / "DLLs" / "_wmi.pyd").unlink()
    # Wine 8 has no CopyFile2 either. Without it shutil copies by itself.
    (PYTHON / "Lib" / "sitecustomize.py").write_text("import _winapi\ndel _winapi.CopyFile2\n")
    # Wheels built with Rust import this function, which Wine 8 lacks.
    exports = BUILD / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    run(LINKER, "--shared", "--entry=0", "-o", PYTHON / "bcryptprimitives.dll", exports)


def install_dependencies(wine):
    wine.run(r"C:\python\python.exe", "-m", "venv", "--without-pip", r"C:\venv")
    uv(
        *("pip", "install", "--target", PACKAGES, "--only-binary", ":all:"),
        *("--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION),
        *("-c", "constraints.txt", "-r", "pyproject.toml", "pytest", "distlib>=0.4,<1"),
    )


def install_palacelog(wine, scratch):
    uv("build", "--wheel", "--out-dir", scratch / "dist")
    for old in PACKAGES.glob("palacelog*"):
        shutil.rmtree(old)
    with zipfile.ZipFile(next((scratch / "dist").glob("*.whl"))) as wheel:
        wheel.extractall(PACKAGES)
    wine.run(r"C:\venv\Scripts\python.exe", "-c", MAKE_LAUNCHERS)


def download_model(scratch):
    """On Linux, into the usual cache, so that Wine needs no network."""
    scratch_palace = {
        "HOME": str(scratch),
        "PALACELOG_HOME": str(scratch / "linux"),
        "PALACELOG_PALACE": str(scratch / "linux" / "palace"),
        "PALACELOG_WORKER": "off",
        "HF_HUB_CACHE": str(hub_cache()),
    }
    command = (sys.executable, "-m", "palacelog", "mine", ROOT / "examples" / "orchard")
    run(*command, env=os.environ | scratch_palace, stdout=subprocess.DEVNULL)


def test(wine, scratch):
    inputs = (Path(__file__), ROOT / "pyproject.toml", ROOT / "constraints.txt")
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in inputs)).hexdigest()
    stamp = BUILD / f"built-{digest[:16]}"
    download_model(scratch)
    wine.boot()
    if not stamp.exists():
        print(f"Building a Windows Python in {BUILD}", flush=True)
        shutil.rmtree(BUILD, ignore_errors=True)
        VENV.mkdir(parents=True)
        install_python()
        install_dependencies(wine)
        stamp.touch()
    install_palacelog(wine, scratch)
    pytest = (r"C:\venv\Scripts\python.exe", "-m", "pytest", "--verbose", "--tb=short")
    folders = (r"--basetemp=C:\scratch", r"--rootdir=C:\job", r"--confcutdir=C:\job")
    wine.run(*pytest, *folders, r"C:\job\main_job.py", *sys.argv[1:])


def main():
    if missing := [f"{name} ({of})" for name, of in PROGRAMS.items() if not shutil.which(name)]:
        sys.exit(f"Not found on the PATH: {', '.join(missing)}")
    with tempfile.TemporaryDirectory() as folder:
        wine = Wine(Path(folder))
        try:
            test(wine, Path(folder))
        except subprocess.CalledProcessError as error:
            sys.exit(str(error))
        finally:
            wine.stop()


if __name__ == "__main__":
    main()
