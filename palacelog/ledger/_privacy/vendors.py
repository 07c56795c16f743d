"""Keys that are known by their shape."""

import re
from collections.abc import Iterator

from palacelog.ledger._privacy.matching import Span, compiled, judged

# (kind, prefixes, what follows a prefix)
_VENDORS = (
    # OpenAI, Anthropic, OpenRouter and the many that copy them
    ("api key", "sk-", r"(?:ant|proj|svcacct|admin|or|lf)-[\w-]{20,}+ | [^\W_]{20,}+[\w-]*+"),
    ("api key", "AKIA ASIA ABIA", r"[A-Z0-9]{16}(?![^\W_])"),  # AWS
    ("api key", "AIza", r"[\w-]{30,}+"),  # Google
    ("api key", "sk_live_ sk_test_ rk_live_ rk_test_", r"[^\W_]{16,}+"),  # Stripe
    ("api key", "gsk_ xai- pplx- r8_", r"[^\W_]{32,}+"),  # Groq, xAI, Perplexity, Replicate
    ("api key", "nvapi- pcsk_ lsv2_ tvly-", r"[\w-]{32,}+"),  # NVIDIA, Pinecone, LangSmith, Tavily
    ("api key", "SG.", r"[\w-]{16,32}+\.[\w-]{32,}+"),  # SendGrid
    ("api key", "lin_api_ sb_secret_ PMAK-", r"[\w-]{30,}+"),  # Linear, Supabase, Postman
    ("token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[^\W_]{20,}+"),  # GitHub
    ("token", "github_pat_", r"[^\W_]{20,}+\w*+"),
    ("token", "glpat- glrt- gldt- glptt-", r"[\w-]{20,}+(?:\.\w\w\.\w{9})?"),  # GitLab
    ("token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe- xapp-", r"\d[\w-]{15,}+"),  # Slack
    ("token", "ya29. hvs. dckr_pat_", r"[\w-]{24,}+(?:\.[\w-]{24,}+)*+"),  # Google, Vault, Docker
    ("token", "hf_ npm_", r"[^\W_]{30,}+"),  # Hugging Face, npm
    ("token", "pypi-", r"Ag[\w-]{30,}+"),
    ("token", "shpat_ shpss_ dop_v1_ dapi", r"[a-f0-9]{32,}+"),  # Shopify, DigitalOcean, Databricks
    ("token", "ntn_ sbp_ nfp_", r"[^\W_]{36,}+"),  # Notion, Supabase, Netlify
    ("token", "ATATT3 sntrys_ sntryu_", r"[\w+/=-]{50,}+"),  # Atlassian, Sentry
    ("token", "eyJ", r"(?<![-_]eyJ)[\w-]{8,}+ \. [\w-]{8,}+ (?:\.[\w-]++){1,3}"),  # JWT
    ("secret", "GOCSPX- whsec_", r"[\w+/=-]{24,}+"),  # Google OAuth, Stripe webhooks
    ("private key", "AGE-SECRET-KEY-1", r"[A-Z0-9]{50,}+"),
)
_VENDOR_PREFIXES = {
    prefix: (kind, rest) for kind, prefixes, rest in _VENDORS for prefix in prefixes.split()
}

_KEY_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_KEY_MASK = bytes(b"x "[byte not in _KEY_CHARACTERS] for byte in range(256))
_SHORTEST_KEY = b"x" * 20


def vendor_keys(text: str, raw: bytes) -> Iterator[Span]:
    """Yield the keys in `text`. `raw` is the same text with one byte for each character."""
    if words := _long_words(raw):
        for prefix in filter(words.__contains__, _VENDOR_PREFIXES):
            yield from _keys_with(text, prefix)


def _long_words(raw: bytes) -> str:
    """Return the words long enough to be a key: far less to search for each vendor's prefix."""
    mask = raw.translate(_KEY_MASK) + b" "
    words = []
    end = 0
    while (start := mask.find(_SHORTEST_KEY, end)) >= 0:
        end = mask.find(b" ", start)
        words.append(raw[start:end])
    return b" ".join(words).decode()


def _keys_with(text: str, prefix: str) -> Iterator[Span]:
    kind, rest = _VENDOR_PREFIXES[prefix]

    def judge(match: re.Match[str]) -> Span | None:
        sample = compiled(r"(?i) [-_.]x{8}[-x]*$ | [-_]your[-_] | ^akiax{16}").search(match[0])
        return None if sample else (*match.span(), kind)

    # A key starts a word, or follows an escape such as \n or %20.
    start = r"(?: (?<![^\W_]) | (?<=\\[nrt]) | (?<=%[0-9A-F]{2}) )"
    return judged(text, text, prefix, f"{start} {re.escape(prefix)} (?:{rest})", judge)
