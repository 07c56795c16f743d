"""The user's settings: config.json in the settings folder, and the variables that beat it."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from palacelog.errors import SettingsError, suggestion
from palacelog.layout import write_atomically

DEFAULT_MODEL = "all-MiniLM-L6-v2"

_BACKSLASHES = "write Windows paths with / or with \\\\"
_ISO_639_1 = """
aa ab ae af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv
dz ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie
ig ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv
mg mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm
rn ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr ts
tt tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""

_OBSERVATION_TYPES = ("bugfix", "feature", "refactor", "change", "discovery", "decision")
_SERVER = r"https?://[\w.:\[\]-]+(?:/[\w./~%-]*)?"

_S = TypeVar("_S", bound=Struct)


class Feed(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """No message repeats `variable` or `server`, since a secret may have been pasted there."""

    name: Annotated[str, Meta(pattern=r"^\w[\w.-]{0,39}$")]
    service: Literal["slack", "discord", "telegram"]
    variable: str
    chat: str | int = ""
    server: str = "https://api.telegram.org"
    types: Annotated[tuple[str, ...], Meta(min_length=1)] = ("bugfix", "feature", "decision")
    wings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", self.variable):
            raise ValueError("variable takes the name of an environment variable, not the secret")
        if not re.fullmatch(_SERVER, self.server, re.ASCII):
            raise ValueError("server takes the address of a Telegram Bot API server, and no token")
        if (self.service == "telegram") != bool(self.chat):
            raise ValueError("a Telegram feed needs a chat, and no other takes one")
        if not re.fullmatch(r"|-?\d+|@\w+", str(self.chat)):
            raise ValueError("chat takes a number, or a channel's @name")
        for name in self.types:
            if name not in _OBSERVATION_TYPES:
                raise ValueError(
                    f"types has {name!r}, not one of {', '.join(_OBSERVATION_TYPES)}."
                    f"{suggestion(name, _OBSERVATION_TYPES)}"
                )


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    palace_path: Annotated[
        str, Meta(min_length=1, description="The palace folder, relative to the settings folder.")
    ] = "palace"
    embedding_model: Annotated[
        str, Meta(description="A model's name, a repository, a folder, or an endpoint's URL.")
    ] = DEFAULT_MODEL
    embedding_threads: Annotated[
        int, Meta(ge=0, le=256, description="How many texts are embedded at once; 0 is all cores.")
    ] = 0
    collection_name: Annotated[
        str,
        Meta(
            pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{1,200}[A-Za-z0-9]$",
            description="The name of the Chroma collection.",
        ),
    ] = "palacelog_drawers"
    chroma_url: Annotated[
        str,
        Meta(
            pattern=r"^(https?://[^\s/@?#]+(/[^\s?#]*)?)?$",
            description="A Chroma server for the vector index, instead of the embedded one.",
        ),
    ] = ""
    language: Annotated[
        str, Meta(description="The language of your notes, as an ISO 639-1 code.")
    ] = "en"
    privacy_allowlist: Annotated[
        tuple[str, ...], Meta(description="Values, or globs with *, never taken for secrets.")
    ] = ()
    exclude_projects: Annotated[
        tuple[str, ...], Meta(description="Globs of folders whose sessions are never captured.")
    ] = ()
    follow_histories: Annotated[
        bool, Meta(description="Whether the worker files new sessions of hosts that have no hooks.")
    ] = False
    mine_commits: Annotated[
        Literal["on", "off"],
        Meta(description="Whether the worker files the commits of the sessions' repositories."),
    ] = "on"
    max_commits: Annotated[
        int, Meta(ge=1, description="How many of a repository's newest commits are mined.")
    ] = 10_000
    confidential_wings: Annotated[
        tuple[str, ...], Meta(description="Wings that are recalled only inside their own project.")
    ] = ()
    context_tokens: Annotated[
        int, Meta(ge=100, le=10_000, description="The most that a session is told when it starts.")
    ] = 800
    prompt_matches: Annotated[
        int, Meta(ge=0, le=10, description="How many strong matches each prompt may be given.")
    ] = 0
    hints: Annotated[
        Literal["on", "off"],
        Meta(description="Whether a file or an error brings a [hint](briefing.md#hints) with it."),
    ] = "off"
    hints_per_session: Annotated[
        int, Meta(ge=1, le=100, description="How many hints one session may be given.")
    ] = 5
    checkpoint_messages: Annotated[
        int, Meta(ge=1, description="After how many messages a session's transcript is mined.")
    ] = 15
    ask_for_handoff: Annotated[
        bool,
        Meta(description="Whether a [handoff](summaries.md#handoffs) is then asked for."),
    ] = False
    summary_model: Annotated[
        str,
        Meta(
            description="What [summarises](summaries.md): claude-code, codex, gemini-cli, or "
            "URL#model of a language model."
        ),
    ] = ""
    mode: Annotated[
        str, Meta(description="Its summaries' style: code, code--chill, or as in code--pt-br.")
    ] = "code"
    summary_daily_tokens: Annotated[
        int, Meta(ge=2500, description="The most that summaries may use in a day.")
    ] = 200_000
    summary_input_tokens: Annotated[
        int, Meta(ge=1000, le=1_000_000, description="The most that is sent for one summary.")
    ] = 3000
    summary_output_tokens: Annotated[
        int,
        Meta(ge=200, le=1_000_000, description="The most for one answer, reasoning included."),
    ] = 1000
    summary_timeout_seconds: Annotated[
        float, Meta(gt=0, le=3600, description="How long the model may take over one summary.")
    ] = 120
    summary_quiet_minutes: Annotated[
        float, Meta(ge=0, le=1440, description="How long a session is quiet before its summary.")
    ] = 10
    feeds: Annotated[
        tuple[Feed, ...],
        Meta(description="The chats that observations are [posted](summaries.md#feeds) to."),
    ] = ()
    backup_hours: Annotated[
        float, Meta(ge=0, le=87_600, description="Hours between automatic backups; 0 is none.")
    ] = 24
    backups_kept: Annotated[
        int, Meta(ge=1, le=1000, description="How many automatic backups are kept.")
    ] = 7
    worker: Annotated[
        Literal["on", "off"], Meta(description="With off, every command works in its own process.")
    ] = "on"
    worker_port: Annotated[
        int, Meta(ge=0, le=65_535, description="The worker's port on loopback; 0 is any free one.")
    ] = 0
    worker_idle_seconds: Annotated[
        float, Meta(gt=0, description="How long the worker stays after its last job.")
    ] = 600
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        Meta(description="How much the worker writes to state/worker.log."),
    ] = "info"

    def __post_init__(self) -> None:
        code = self.language.strip().lower()
        if code not in _ISO_639_1.split():
            raise ValueError(
                f"language is {self.language!r}, not a two-letter ISO 639-1 code such as en or pl"
            )
        msgspec.structs.force_setattr(self, "language", code)
        msgspec.structs.force_setattr(self, "mode", _checked_mode(self.mode))
        if self.summary_model and not re.fullmatch(
            rf"{_SERVER}(?:\?api-version=[\w.-]+)?#[!-~]+"
            r"|(?:claude-code|codex|gemini-cli)(?:#\w[\w.:/@\[\]-]*)?",
            self.summary_model,
            re.ASCII,
        ):
            raise ValueError(
                "summary_model takes a URL, a # and a model's name, as in "
                "http://localhost:11434/v1#llama3.2, or one of claude-code, codex and gemini-cli; "
                "a key belongs in PALACELOG_SUMMARY_KEY"
            )
        if self.summary_output_tokens + 1000 > self.summary_daily_tokens:
            raise ValueError("summary_daily_tokens must be 1000 more than summary_output_tokens")
        if len({feed.name for feed in self.feeds}) < len(self.feeds):
            raise ValueError("two feeds have the same name")


def _checked_mode(given: str) -> str:
    modes = ["code", "code--chill", *(f"code--{code}" for code in _ISO_639_1.split())]
    mode = given.strip().lower()
    if re.sub(r"(?<=--[a-z]{2})-[a-z]{2}$", "", mode) not in modes:
        raise ValueError(
            f"mode is {given!r}, not code, code--chill, or code-- and a two-letter ISO 639-1 code "
            f"as in code--zh or code--pt-br.{suggestion(mode, modes)}"
        )
    return mode


def home() -> Path:
    return _expanded(os.environ.get("PALACELOG_HOME") or "~/.palacelog").absolute()


def config_path() -> Path:
    return home() / "config.json"


def load_settings() -> Settings:
    path = config_path()
    settings = convert(read_json(path), Settings, str(path))
    if worker := os.environ.get("PALACELOG_WORKER"):
        stated = convert({"worker": worker}, Settings, "PALACELOG_WORKER")
        settings = msgspec.structs.replace(settings, worker=stated.worker)
    return settings


def palace_folder(settings: Settings, given: str | os.PathLike[str] | None = None) -> Path:
    if chosen := given or os.environ.get("PALACELOG_PALACE"):
        return _expanded(chosen).resolve()
    return stated_palace_folder(settings)


def stated_palace_folder(settings: Settings) -> Path:
    return (home() / _expanded(settings.palace_path)).resolve()


def _expanded(path: str | os.PathLike[str]) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise SettingsError(f"{path}: the home folder that it starts with is unknown") from None


def read_json(path: Path) -> dict[str, Any]:
    """Read a settings file, however an editor saved it. A missing or blank one is empty."""
    try:
        data = path.read_bytes()
        # json.loads tells UTF-8, UTF-16 and a BOM apart by itself.
        is_blank = not data.strip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")
        values = {} if is_blank else json.loads(data, object_pairs_hook=_without_repeats)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise SettingsError(f"{path}, {explain_json_error(error)}") from None
    except (UnicodeDecodeError, RecursionError):
        raise SettingsError(f"{path}: not JSON in UTF-8; save it as UTF-8") from None
    except ValueError as error:
        raise SettingsError(f"{path}: {error}") from None
    if not isinstance(values, dict):
        raise SettingsError(f"{path}: expected a JSON object, as in {{}}")
    return values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = {}
    for key, value in pairs:
        if key in values:
            raise ValueError(f"{key!r} is given twice; merge the two")
        values[key] = value
    return values


def write_json(path: Path, values: dict[str, Any]) -> None:
    """Replace a settings file in one step. A link, as into a dotfiles folder, stays a link."""
    text = json.dumps(values, indent=2, ensure_ascii=False) + "\n"
    try:
        write_atomically(Path(os.path.realpath(path)), text.encode(errors="backslashreplace"))
    except OSError as error:
        raise SettingsError(f"{path} cannot be written: {error.strerror}") from error


def refuse_misspelt(given: Iterable[str], known: Sequence[str], where: str) -> None:
    """For files that other programs write too: an unknown word passes unless it is a near miss."""
    given = list(given)
    missing = [word for word in known if word not in given]
    for word in given:
        if word not in known and missing:
            from difflib import get_close_matches  # A capture hook must not pay for loading it.

            if near := get_close_matches(word.strip().lower(), missing, n=1, cutoff=0.75):
                raise SettingsError(f"{where}: {word!r} is unknown. Did you mean {near[0]!r}?")


def convert(values: dict[str, Any], kind: type[_S], where: str) -> _S:
    """Check `values` against a struct, suggesting the nearest key or choice for a wrong one."""
    fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    values = dict(values)
    for key, value in values.items():
        if key not in fields:
            raise SettingsError(f"{where}: unknown setting {key!r}.{suggestion(key, fields)}")
        if any(map(_has_control_character, value if isinstance(value, list) else [value])):
            raise SettingsError(f"{where}: {key} holds a control character; {_BACKSLASHES}")
        if key == "feeds" and isinstance(value, list):
            values[key] = [
                convert(feed, Feed, f"{where}: feed {n}") if isinstance(feed, dict) else feed
                for n, feed in enumerate(value, 1)
            ]
        if choices := _choices(fields[key]):
            values[key] = str(value).strip().lower()
            if values[key] not in choices:
                raise SettingsError(
                    f"{where}: {key} is {value!r}, not one of {', '.join(choices)}."
                    f"{suggestion(str(value), choices)}"
                )
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise SettingsError(f"{where}: {str(error).replace('`$.', '`')}") from None


def _has_control_character(value: object) -> bool:
    # In "C:\temp\new", JSON reads a tab and a line break.
    return isinstance(value, str) and any(c < " " or "\ud800" <= c <= "\udfff" for c in value)


def _choices(annotation: Any) -> tuple[str, ...]:
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def explain_json_error(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    cause = error.msg
    if "trailing comma" in cause or (before.endswith(",") and after.startswith(("}", "]"))):
        cause = "a trailing comma; remove the comma after the last item"
    elif after.startswith(("//", "/*", "#")):
        cause = "JSON has no comments; remove this one"
    elif after.startswith("```"):
        cause = "a Markdown code fence; remove the lines with ```"
    elif after.startswith(("'", "“", "”", "„")):
        cause = 'JSON takes only straight double quotes, as in "en"'
    elif after[:1].isspace() and not after[0].isascii():
        cause = "a no-break space; type an ordinary one"
    elif "escape" in cause:
        cause = f"a single backslash; {_BACKSLASHES}"
    return f"line {error.lineno}, column {error.colno}: {cause}"
