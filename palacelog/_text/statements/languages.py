"""The cue files."""


def abbreviations() -> frozenset[str]:
    return frozenset({"e.g", "i.e", "vs", "mr", "mrs", "ms", "dr", "st", "prof", "cf", "approx"})
