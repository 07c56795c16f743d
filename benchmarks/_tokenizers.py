"""Counting tokens with real tokenizers, over a folder of chats."""

import argparse
from collections.abc import Callable
from pathlib import Path

from _failure import BenchmarkError
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

Count = Callable[[str], int]

_DEFAULTS = ("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct")


def chats_and_counters(description: str) -> tuple[Path, dict[str, Count]]:
    """What the command line names."""
    parser = argparse.ArgumentParser(description=description.partition("\n")[0])
    parser.add_argument("chats", type=Path, help="a folder of chats, in any format that is mined")
    parser.add_argument("--tokenizer", action="append", help="a hub model, or a tokenizer.json")
    options = parser.parse_args()
    return options.chats, {name: _counter(name) for name in options.tokenizer or _DEFAULTS}


def _counter(name: str) -> Count:
    try:
        path = name if Path(name).is_file() else hf_hub_download(name, "tokenizer.json")
    except (OSError, ValueError) as error:
        raise BenchmarkError(f"the tokenizer of {name} cannot be had: {error}") from error
    tokenizer = Tokenizer.from_file(path).compile()
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False).ids)
