"""How many tokens a text will cost an assistant, estimated without any model's tokenizer."""

import re

# Byte-pair tokenizers spend about one token on each of these.
_TOKEN = re.compile(
    r"[A-Z]?[a-z]{1,8}|[A-Z]{1,3}|[0-9]{1,2}|[!-/:-@\[-`{-~]{1,2}|\n\s*|[\u0370-\u052f]{1,2}|\S"
)


def count_tokens(text: str) -> int:
    return max(len(_TOKEN.findall(text)), -(-len(text) // 4))
