"""How many observations of real coding histories have a title that only repeats the prompt.

    python benchmarks/titles.py DATA [--draw FILE] [--count 60] [--seed 1]

A title repeats its prompt when four fifths of its words are the prompt's. The product's own record
of where a title came from plays no part in that. `--draw` writes random titles with their turns,
as JSON Lines, for a judge who sees nothing else.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import _coding_data
from _failure import BenchmarkError

from palacelog import Drawer, Palace

_REPEATED_SHARE = 0.8
_SHOWN = 4000  # Characters of a prompt or a reply in a draw.
_SPEAKER = re.compile(r"(?:^|\n\n)(User|Agent|Assistant|subagent)(?: \((\w+)\))?: ")
