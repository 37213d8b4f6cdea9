"""Which errors a provider's SDK raises, and the words with which code gives up."""

from typing import NamedTuple


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Sending the same request again cannot heal these.
PERMANENT = _set(
    """BadRequestError AuthenticationError PermissionDeniedError NotFoundError UnprocessableEntityError
    InvalidRequestError ContextWindowExceededError ContentPolicyViolationError UnsupportedParamsError
    PaymentRequiredError ContentTooLargeError BudgetExceededError UnauthorizedError ForbiddenError InvalidTokenError
    InvalidArgument PermissionDenied Unauthenticated ValidationException AccessDeniedException"""
)
SOMETIMES_PASSES = _set("BadRequestError NotFoundError")
# These pass, given time.
TRANSIENT = _set(
    """RateLimitError APIConnectionError InternalServerError ServiceUnavailableError OverloadedError ServerError
    ResourceExhausted ServiceUnavailable TooManyRequests TooManyRequestsError ThrottlingException ConnectionError
    ConnectError"""
)
# Base classes that cover both.
MIXED = _set(
    """Exception BaseException OpenAIError AnthropicError GroqError APIError APIStatusError ClientError SDKError
    GoogleAPIError GoogleAPICallError HTTPError HTTPStatusError RequestException ClientResponseError HfHubHTTPError"""
)
# litellm's `APIError` is a class beside its others, not above them, and its messages start with the class's name.
FLAT_ERRORS = "litellm"


class ErrorChoice(NamedTuple):
    """How a retry library is told which errors to retry."""

    errors: str  # the keyword that chooses the errors to retry
    position: int | None = None  # where that argument stands, if it may be positional
    giveup: str = ""  # a keyword that excepts some of them


ERROR_CHOICES = {
    "tenacity": ErrorChoice("retry"),
    "backoff": ErrorChoice("exception", 1, "giveup"),
    "retry": ErrorChoice("exceptions", 0),
    "retrying": ErrorChoice("retry_on_exception"),
}
CHANGES_REQUEST = _set("rotate switch fallback refresh reconnect reduce next")
BACKS_OFF = _set("sleep wait backoff delay pause throttle cooldown limiter acquire")
RETRYING = _set("retry retries attempt attempts tries try")

GAVE_UP = _set(
    """max maximum limit exceeded exhausted timeout timed fail failed failure error incomplete unfinished partial unable
    cannot could couldn giving gave sorry aborted stopped truncated unresolved budget reached many unsuccessful cancel
    cancelled canceled interrupt interrupted"""
)
SUCCEEDED = _set("success successful successfully succeeded complete completed done finished ok passed approved")
LOGGERS = _set("log logger logging warnings")
# A message with one of these tells the user that the job was left running on purpose.
LEFT_RUNNING = _set("later resume rerun background detach detached continue continues continuing")
# Kinds of job that cost nothing while they run.
FREE_JOBS = _set("file")
STARTS_JOB = (
    r"\b(batches|runs|responses|jobs|interactions|predictions|trainings|tunings|embed_jobs|fine_tuning)\."
    r"(async_create|create\w*|tune|submit_tool_outputs)$|\.(create_and_run|async_call)$"
)
