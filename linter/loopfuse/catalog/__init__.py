"""Facts about SDKs, frameworks and the standard library, as data."""
