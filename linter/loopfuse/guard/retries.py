"""Helpers for retry loops."""

from __future__ import annotations

import sys

from .process import binding, cover

_PERMANENT_CLASSES = frozenset(
    (
        *("BadRequestError", "AuthenticationError", "PermissionDeniedError", "NotFoundError"),
        *("UnprocessableEntityError", "LengthFinishReasonError", "ContentFilterFinishReasonError"),
        *("CredentialsError", "NoCredentialsError", "BudgetExceededError", "UnauthorizedError", "ForbiddenError"),
        *("InvalidTokenError", "InvalidArgument", "PermissionDenied", "Unauthenticated", "BlockedPromptException"),
        *("Halted", "Stop"),
    )
)
_TRANSIENT_STATUSES = (408, 409, 424, 425, 429, 499)
_TRANSIENT_CODES = ("ThrottlingException", "ModelNotReadyException")


def backoff(attempt: int, *, base: float = 0.5, cap: float = 8.0) -> float:
    """Return the seconds to wait after a failure: from half to all of `base * 2 ** attempt`, and at most `cap`."""
    from random import SystemRandom  # leaves a seeded program's own sequence alone

    return min(cap, base * 2.0 ** min(attempt, 64)) * SystemRandom().uniform(0.5, 1)


def raise_if_permanent(error: BaseException | None = None) -> None:
    """Raise `error` if it is permanent. Either way, note it as the last error of the innermost guard."""
    error = _given_or_handled(error)
    for fuse in binding(cover())[:1]:
        fuse.failed(error)
    if is_permanent(error):
        raise error


def is_permanent(error: BaseException | None = None) -> bool:
    """Return whether sending the same request again cannot succeed."""
    error = _given_or_handled(error)
    if getattr(error, "code", None) == "insufficient_quota":
        return True
    response = getattr(error, "response", None)
    statuses = [getattr(error, name, None) for name in ("status_code", "status", "code")]
    if isinstance(response, dict):  # botocore
        if response.get("Error", {}).get("Code") in _TRANSIENT_CODES:
            return False
        statuses.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    for status in (*statuses, getattr(response, "status_code", None)):
        if isinstance(status, int) and 400 <= status < 600:
            return status < 500 and status not in _TRANSIENT_STATUSES
    return any(kind.__name__ in _PERMANENT_CLASSES for kind in type(error).__mro__)


def _given_or_handled(error: BaseException | None) -> BaseException:
    if error is None and (error := sys.exc_info()[1]) is None:
        raise TypeError("loopfuse: outside an `except` block, pass the error")
    return error
