"""Finds out when a project's wheel would leave a new copy of the guard behind."""

import re
from pathlib import Path

from loopfuse.discover.projects import MANIFESTS, has_manifest, own_folders

# Only setuptools takes a list of names that leaves out subpackages. Hatch's `packages` are folders.
_LISTED = re.compile(r"\b(?:packages|py[-_]modules)\s*=\s*(\[[^\]]*\]|(?:\s*[\w.,]+$)+)", re.MULTILINE)
_SETUPTOOLS = re.compile(r"^\[tool\.setuptools\]$(.*?)(?=^\[|\Z)", re.MULTILINE | re.DOTALL)


def unshipped(copy: Path) -> tuple[Path, str] | None:
    """The manifest that lists the copy's neighbours one by one, and the name that it lacks."""
    root = next(filter(has_manifest, own_folders(copy.parent)), None)
    if not root:
        return None
    parts = copy.relative_to(root).parts
    parts = parts[parts[0] == "src" :]
    owners = {".".join(parts[:-1])} if parts[:-1] else {module.stem for module in copy.parent.glob("*.py")}
    for manifest in (root / name for name in MANIFESTS if (root / name).is_file()):
        text = manifest.read_text("utf-8", "replace")
        if manifest.suffix == ".toml":
            text = "".join(_SETUPTOOLS.findall(text))
        listed = set(re.findall(r"[\w.]+", " ".join(_LISTED.findall(text))))
        if listed & owners and ".".join(parts) not in listed:
            return manifest, ".".join(parts)
    return None
