"""Names for findings by which a code host follows them from commit to commit."""

from collections import Counter
from hashlib import sha256

from loopfuse.gate import Review
from loopfuse.gate.identity import Key, identify
from loopfuse.report.places import hosted


def fingerprints(review: Review) -> list[str]:
    """One for each finding, with no line number in it. Hosts merge equal ones, so duplicates are numbered."""
    seen, prints = Counter[Key](), []
    identities = identify(review.findings, review.result, review.settings.root)
    for finding, identity in zip(review.findings, identities, strict=True):
        key = identity.key._replace(path=hosted(finding.place, review.result).path)
        seen[key] += 1
        prints.append(sha256(ascii((*key, seen[key])).encode()).hexdigest()[:32])
    return prints
