"""What belongs in a host's files: the commands that start palacelog, and our server's entry."""

import ntpath
import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from palacelog.errors import SettingsError
from palacelog.hooks.signal import take_option
from palacelog.settings import Settings, home, palace_folder

Shell = Literal["sh", "powershell"]
Words = tuple[str, ...]

_BARE_WORD = re.compile(r"[\w./:-]+", re.ASCII)
_POWERSHELL_QUOTES = "'‘’‚‛"
_POWERSHELL_WORD = re.compile(r"'((?:[^']|'')*)'|\"([^\"]*)\"|(\S+)")
_IN_CACHE = re.compile(r"/uv/(cache/)?(archive|environments)-v\d|/\.cache/pipx/|/pipx/\.cache/")

SERVER_NAME = "palacelog"

_OUR_VARIABLES = ("PALACELOG_HOME", "PALACELOG_PALACE")


class Launch(NamedTuple):
    hook: Words
    """What stands for `palacelog-hook`."""
    cli: Words
    """What stands for `palacelog`."""
    palace: str | None = None
    home: str | None = None
    windows: bool = sys.platform == "win32"

    @classmethod
    def current(cls, folder: str | None = None) -> "Launch":
        """This installation, with the palace and the settings folder if the user chose them."""
        is_chosen = folder or os.environ.get("PALACELOG_PALACE")
        return cls(
            _program("palacelog-hook", "palacelog.hooks"),
            _program("palacelog", "palacelog"),
            str(palace_folder(Settings(), folder)) if is_chosen else None,
            None if home() == Path.home() / ".palacelog" else str(home()),
        )

    @property
    def is_throwaway(self) -> bool:
        """Whether it lies in a cache, as under `uvx` and `pipx run`."""
        return bool(_IN_CACHE.search(self.cli[0].replace("\\", "/")))

    def hook_command(self, host: str, event: str, shell: Shell | None = None) -> str:
        """Without `shell`, for a host that uses whichever the user has."""
        words = [*self.hook, host, event, *self.hook_options()]
        if self.windows:  # Every shell there takes forward slashes, and none eats them.
            words = [word.replace("\\", "/") for word in words]
        needs_quotes = not all(map(_BARE_WORD.fullmatch, words))
        if shell == "sh" or (shell is None and not (self.windows and needs_quotes)):
            return shlex.join(words)
        return " ".join(["&", *map(_for_powershell, words)])

    def is_same(self, program: Words, other: Words) -> bool:
        """On Windows neither the kind of slash nor letter case tells two programs apart."""
        spelling = ntpath.normcase if self.windows else str
        return list(map(spelling, program)) == list(map(spelling, other))

    def install_command(self, host: str) -> str:
        """What a person types to install it so. On Windows that is for PowerShell."""
        quote = _for_powershell if self.windows else shlex.quote
        words = map(quote, ["palacelog", "install", "--ide", host, *self.palace_option()])
        if not self.home:
            return " ".join(words)
        if self.windows:
            return " ".join([f"$env:PALACELOG_HOME={_powershell_string(self.home)};", *words])
        return " ".join([f"PALACELOG_HOME={quote(self.home)}", *words])

    def hook_options(self) -> list[str]:
        """A host that is started from a menu has none of the shell's variables."""
        return [*self.palace_option(), *(["--home", self.home] if self.home else [])]

    def palace_option(self) -> list[str]:
        return ["--palace", self.palace] if self.palace else []


class Registration(NamedTuple):
    """A hook or a server of ours, as a host's file has it."""

    kind: Literal["hook", "server"]
    program: Words
    palace: str | None
    home: str | None = None
    options: Words = ()
    """The user's own, such as `--tools core`."""

    @property
    def can_start(self) -> bool:
        return shutil.which(os.path.expandvars(self.program[0])) is not None


def hook_in(command: str, arguments: Sequence[str] | None = None) -> Registration | None:
    """None for anyone else's command, even one that calls ours among other things."""
    words = _split(command) if arguments is None else [command, *arguments]
    if words[-3:] == ["||", "exit", "1"]:
        words = words[:-3]
    palace, words = take_option("--palace", words)
    settings, words = take_option("--home", words)
    if words and _is_named(words[0], "palacelog-hook"):
        length = 1
    elif "palacelog.hooks" in words[2:4] and words[words.index("palacelog.hooks") - 1] == "-m":
        length = words.index("palacelog.hooks") + 1
    else:
        return None
    rest = words[length:]
    if len(rest) > 2 or not all(map(_BARE_WORD.fullmatch, rest)):
        return None
    return Registration("hook", (_expanded(words[0]), *words[1:length]), palace, settings)


def server_in(words: Sequence[str], variables: Mapping[str, object]) -> Registration | None:
    palace, words = take_option("--palace", words)
    for at, word in enumerate(words):
        if word == "palacelog.mcp":
            program = (*words[:at], "palacelog")
        elif word == "mcp" and at and _is_named(words[at - 1], "palacelog"):
            program = tuple(words[:at])
        else:
            continue
        stated, settings = (variables.get(f"PALACELOG_{name}") for name in ("PALACE", "HOME"))
        return Registration(
            "server",
            program,
            palace or (str(stated) if stated else None),
            str(settings) if settings else None,
            tuple(words[at + 1 :]),
        )
    return None


def _program(script: str, module: str) -> Words:
    name = f"{script}.exe" if sys.platform == "win32" else script
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        path = Path(sysconfig.get_path("scripts", scheme), name)
        if path.is_file() and os.access(path, os.X_OK):
            return (str(path),)
        if sys.prefix != sys.base_prefix:  # The user's scripts are no part of a virtual one.
            break
    # Without -P, a project with a folder named palacelog would be run in our place.
    return (sys.executable, "-P", "-m", module)


def _for_powershell(word: str) -> str:
    return word if _BARE_WORD.fullmatch(word) else _powershell_string(word)


def _powershell_string(word: str) -> str:
    return "'" + re.sub(f"[{_POWERSHELL_QUOTES}]", r"\g<0>\g<0>", word) + "'"


def _split(command: str) -> list[str]:
    if command.startswith("& "):
        return [
            re.sub(f"([{_POWERSHELL_QUOTES}])\\1", r"\1", quoted) or double or bare
            for quoted, double, bare in _POWERSHELL_WORD.findall(command[2:])
        ]
    try:
        return shlex.split(command)
    except ValueError:  # An unclosed quote: we did not write this command.
        return []


def _is_named(path: str, name: str) -> bool:
    return re.split(r"[/\\]", path)[-1].lower().removesuffix(".exe") == name


def _expanded(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 - pathlib's raises for an unknown user.


class Edit(Protocol):
    """Our part of one file, as functions of its text. An absent file's text is empty.

    They raise SettingsError, without the file's name, for a text that they cannot keep whole.
    """

    @property
    def path(self) -> Path: ...

    @property
    def part(self) -> str:
        """Its name in a sentence, such as "the hooks"."""

    def added(self, text: str) -> str:
        """The very same text when our part is as it should be."""

    def removed(self, text: str) -> str:
        """The very same text when nothing of ours is in it."""

    def registered(self, text: str) -> list[Registration]: ...

    def described(self) -> list[str]:
        """What is written, for a dry run."""


class Permission(Protocol):
    """One place where a host is told which tools need no approval."""

    def is_granted(self) -> bool:
        """Whether `install` has written it. What a user allowed by hand is no such grant."""

    def grant(self, tools: Sequence[str], *, is_refresh: bool) -> list[Edit]:
        """A refresh follows the list of tools, but does not put back what the user took out."""

    def revoke(self) -> list[Edit]:
        """The edits whose `removed` takes it back."""


class Shape(NamedTuple):
    """By default `{"command", "args", "env"}`."""

    variables: str = "env"
    is_one_list: bool = False
    """Whether `command` holds the arguments too."""
    type: str | None = None
    defaults: Mapping[str, Any] | None = None
    """Keys that the host wants, and whose values are the user's to change."""
    nest: str | None = None
    """The key under which the host may move the command, when it rewrites an entry."""

    def _nested(self, entry: Mapping[str, Any]) -> Mapping[str, Any] | None:
        inner = entry.get(self.nest) if self.nest else None
        return inner if isinstance(inner, dict) else None

    def registered(self, entry: Mapping[str, Any]) -> list[Registration]:
        entry = self._nested(entry) or entry
        given = [entry.get("command"), entry.get("args") or []]
        words = [
            str(word) for part in given for word in (part if isinstance(part, list) else [part])
        ]
        variables = entry.get(self.variables)
        found = server_in(words, variables if isinstance(variables, dict) else {})
        return [found] if found else []

    def wanted(self, entry: Mapping[str, Any], launch: Launch) -> dict[str, Any]:
        """The entry as it should be. What the user added to ours stays."""
        if self.nest and (inner := self._nested(entry)):
            return {**entry, self.nest: self._replace(nest=None).wanted(inner, launch)}
        ours, old = self.registered(entry), entry.get(self.variables) or {}
        if entry and not ours:
            raise SettingsError(
                f"its server {SERVER_NAME!r} does not start `palacelog mcp`; rename or remove it"
            )
        if not isinstance(old, dict):
            raise SettingsError(f"{self.variables} of its server {SERVER_NAME!r} is not an object")
        words = [*_words(launch), *(ours[0].options if ours else ())]
        variables = {key: value for key, value in old.items() if key not in _OUR_VARIABLES}
        variables |= {"PALACELOG_HOME": launch.home} if launch.home else {}
        return {
            **entry,
            **({"type": self.type} if self.type else {}),
            **(
                {"command": words} if self.is_one_list else {"command": words[0], "args": words[1:]}
            ),
            **({self.variables: variables} if variables or old else {}),
            **{key: entry.get(key, value) for key, value in (self.defaults or {}).items()},
        }


STANDARD = Shape()


def described(launch: Launch) -> list[str]:
    variable = [f"PALACELOG_HOME={launch.home}"] if launch.home else []
    return [f"{SERVER_NAME}: {shlex.join([*variable, *_words(launch)])}"]


def _words(launch: Launch) -> list[str]:
    return [*launch.cli, "mcp", *launch.palace_option()]
