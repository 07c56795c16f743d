"""How much the chat readers accept. Each limit is far above what real exports need."""

_MB = 1024**2
_GB = 1024**3

FILE_BYTES = 8 * _GB
"""One file or archive member, unpacked."""

RECORD_BYTES = 128 * _MB
"""One line of JSON Lines, or one conversation of an export. It is held in memory whole."""

TRANSCRIPT_BYTES = 64 * _MB
"""One plain-text or Markdown transcript. It is held in memory whole."""

SPLIT_BYTES = 1 * _GB
"""A file that is cut into its conversations. It is held in memory whole."""

JSON_DEPTH = 200

ZIP_MEMBERS = 1_000_000
"""A Slack export has one member for every day of every channel."""

EXPANSION_RATIO = 200
EXPANSION_FLOOR_BYTES = 1 * _GB
"""A zip or zstd file may unpack to this, or to EXPANSION_RATIO times its size if that is more."""


def unpacked_bytes(packed: int) -> int:
    """Return how much a compressed file of this size may unpack to."""
    return max(EXPANSION_FLOOR_BYTES, EXPANSION_RATIO * packed)


def in_words(size: int) -> str:
    for unit, name in ((_GB, "GB"), (_MB, "MB")):
        if size >= unit:
            return f"{size / unit:.0f} {name}"
    return f"{size} bytes"
