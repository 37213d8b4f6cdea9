"""Facts about SDKs, frameworks and the standard library, as data."""


def names(text: str) -> frozenset[str]:
    """The words of a text, which is easier to read and to extend than a long list of strings."""
    return frozenset(text.split())
