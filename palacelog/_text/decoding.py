"""Bytes to text."""

from charset_normalizer import from_bytes

from palacelog._errors import SourceError


def decode(data: bytes) -> str:
    """Return the text in `data`, without a BOM and with "\\n" line ends.

    Raises SourceError when the bytes are not text.
    """
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        best = from_bytes(data).best()
        if best is None:
            raise SourceError("binary") from None
        text = str(best)
    return text.replace("\r\n", "\n")
