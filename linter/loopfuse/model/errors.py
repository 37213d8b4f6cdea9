"""The failure that is the user's to mend."""


class InputError(Exception):
    """Bad settings, arguments or stored files. The command prints the message alone, and exits with status 2."""
