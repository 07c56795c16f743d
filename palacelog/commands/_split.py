"""`split`."""


def split() -> None:
    """Cut concatenated transcripts into one file for each conversation.

    Example: palacelog split all-chats.txt --output-dir chats --dry-run
    """
