"""The failure that is the user's to mend."""

from collections.abc import Iterable
lazy from difflib import get_close_matches


class InputError(Exception):
    """Bad settings, arguments or stored files. The command prints the message alone, and exits with status 2."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append that names what a misspelt word probably meant; empty if nothing is close."""
    return "".join(f" Did you mean `{match}`?" for match in get_close_matches(word.lower(), list(known), n=1))
