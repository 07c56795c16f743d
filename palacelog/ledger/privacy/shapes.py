"""Secrets that are known by their own shape: vendors' keys and private keys."""

import re
from collections.abc import Iterator

from palacelog.ledger.privacy.rules import Rule, Span, compiled, find_at_cue
from palacelog.ledger.privacy.values import looks_like_key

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
# These prefixes also begin ordinary names, so what follows must look random.
_SHORT_PREFIXES = {
    "api key": "key- re_ sk_ ak_ xkeysib- xsmtpsib- NRAK- NRII- phx_ pdl_ rzp_live_ sq0csp- "
    "sq0atp- fw_ csk- jina_ tskey- rnd_ AKCp LTAI AKID waka_ api_org_ dp.st. dp.pt. dp.sa.",
    "token": "glsa_ glc_ glcbt- gloas- glft- sqp_ squ_ sqa_ pul- doo_v1_ dor_v1_ shpca_ shppa_ "
    "pscale_tkn_ pscale_oauth_ rubygems_ figd_ pat-na1- pat-eu1- hvb. hvr. fo1_ fm2_ bkua_ CCIPAT_ "
    "CFPAT- HRKU- ATBB ATCTT ops_ sl. pnu_ vercel_blob_rw_ atlasv1. cmVmdGtu napi_ xaat-",
    "secret": "secret_",
    "password": "pscale_pw_ AVNS_",
}
_VENDOR_PREFIXES = {
    prefix: (kind, rest) for kind, prefixes, rest in _VENDORS for prefix in prefixes.split()
}

_VENDOR_PREFIXES |= {
    prefix: (
        kind,
        r"(?<!sha256=...) (?P<random> [^\W_][\w-]{19,}+ (?: \.[\w-]{20,}+ )*+ ) (?![+/=]\w)",
    )
    for kind, prefixes in _SHORT_PREFIXES.items()
    for prefix in prefixes.split()
}

_KEY_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
_KEY_MASK = bytes(ord("x" if byte in _KEY_CHARACTERS else " ") for byte in range(256))
_SHORTEST_KEY = b"x" * 20

_PEM = r"""(?x)
    (?P<begin> -----BEGIN [A-Z0-9 ]{0,20} PRIVATE[ ]KEY (?:[ ]BLOCK)? ----- )
    (?P<body> (?: [^-]++ | -(?!----) )*+ )
    (?P<end> -----END [A-Z0-9 ]{0,20} PRIVATE[ ]KEY (?:[ ]BLOCK)? ----- )?
"""
_PEM_LINES = r"""(?x)
    (?:
        # Between lines: breaks, real or escaped, string syntax, line numbers and headers.
        (?: [\s"',>\#*|→-] | \+(?=\s) | \\++[nr]? | b(?=["']) | \d{1,6}(?=[\s→:|]):?
          | (?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,80}+ )*+
        [A-Za-z0-9+/=]{16,}+
    )++
    (?: (?:\s|\\[nr])++ [A-Za-z0-9+/=]++ (?= \.\.\. | … | \Z ) (?<![a-z]{4}) )?
"""
_PUTTY = r"Private-Lines: [ ] \d++ \s++ (?P<value> [\w+/=]{16,}+ (?: \r?\n [\w+/=]++ (?![-:]) )*+ )"
_TELEGRAM = r"(?<=\d{8}) :AA [\w-]{30,}+"
_DISCORD = r"(?<=[\w-]{24}) \.G[\w-]{5} \. [\w-]{27,38}+ (?![\w-])"
_AZURE = r"(?<=[\w.~-]{3}[78]) Q~ [\w.~-]{31,34}+"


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

    def judge(match: re.Match[str]) -> Iterator[Span]:
        sample = compiled(r"(?i) [-_.]x{8}[-x]*$ | [-_]your[-_] | ^akiax{16}").search(match[0])
        random = match.groupdict().get("random")
        if not sample and (random is None or looks_like_key(random)):
            yield *match.span(), kind

    # A key starts a word, or follows an escape such as \n or %20.
    start = r"(?: (?<![^\W_]) | (?<=\\[nrt]) | (?<=%[0-9A-F]{2}) )"
    return find_at_cue(text, text, prefix, f"{start} {re.escape(prefix)} (?:{rest})", judge)


def _private_key(match: re.Match[str]) -> Iterator[Span]:
    """A header alone is no key: programs and manuals quote it."""
    body = match["body"]
    lines = compiled(_PEM_LINES).match(body)
    if match["end"]:
        if lines:
            whole = len(body) - lines.end() < 200
        else:
            whole = bool(compiled(r"(?:\s|\\[nr])*+ MI (?:[\w+/=\s]|\\[nr])*+").fullmatch(body))
        if whole:
            yield *match.span(), "private key"
            return
    if lines:
        yield match.start(), match.start("body") + lines.end(), "private key"


def _putty_key(match: re.Match[str]) -> Iterator[Span]:
    yield *match.span("value"), "private key"


def _around_cue(match: re.Match[str]) -> Iterator[Span]:
    """A token whose telling part is in its middle."""
    text, start = match.string, match.start()
    head = compiled(r"[\w~-]*+").findall(text[max(0, start - 30) : start][::-1])[0]
    if looks_like_key(match[0][2:].replace(".", "")):
        yield start - len(head), match.end(), "token"


RULES: tuple[Rule, ...] = (
    ("-----begin", _PEM, _private_key),
    ("private-lines:", _PUTTY, _putty_key),
    (":aa", _TELEGRAM, _around_cue),
    (".g", _DISCORD, _around_cue),
    ("q~", _AZURE, _around_cue),
)
