from tests.support import prose


def by_meaning(palace, number=7, **filters):
    """Search for a message of `many_messages` with words that no keyword matches."""
    hits = palace.search(" ".join(f"{word}q" for word in prose(number, 6)[:-1].split()), **filters)
    return bool(hits) and hits[0].text == f"User: {prose(number, 6)}", hits.notices
