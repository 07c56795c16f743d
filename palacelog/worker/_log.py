"""The worker's log. It names what happened and where in the code, and never quotes a memory."""

import logging
import traceback
from io import TextIOWrapper
from logging.handlers import RotatingFileHandler
from pathlib import Path

from palacelog._layout import private_file

log = logging.getLogger("palacelog.worker")

_MAX_BYTES = 1_000_000
_OLD_FILES = 2


class _PrivateHandler(RotatingFileHandler):
    def _open(self) -> TextIOWrapper:
        private_file(Path(self.baseFilename))
        return super()._open()


class _WithoutMessages(logging.Formatter):
    """An exception's message may hold any text, so only its type and its place are written."""

    def formatException(self, ei: "logging._SysExcInfoType") -> str:
        kind, _, frames = ei
        return "".join([*traceback.format_tb(frames), getattr(kind, "__name__", "")])


def start_log(path: Path, level: str) -> None:
    handler = _PrivateHandler(path, maxBytes=_MAX_BYTES, backupCount=_OLD_FILES, encoding="utf-8")
    handler.setFormatter(_WithoutMessages("%(asctime)s %(levelname)s %(message)s"))
    # Libraries log their arguments when asked for detail.
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    log.setLevel(level.upper())
