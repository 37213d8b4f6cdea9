"""The SDKs' own helpers that wait for a job, none of which has a deadline unless it is given one."""

from typing import NamedTuple

from loopfuse.catalog.models import DAY, HOUR


class PollHelper(NamedTuple):
    library: str
    packages: str  # empty where the ending is enough, as it must be on a client that arrives untyped
    owner: str  # a pattern for the end of the path before the method
    methods: str
    kind: str
    window: float  # the seconds that a healthy job may take
    deadline: str = ""  # the keyword that sets a deadline
    since: str = ""  # the distribution and first version known to take that keyword in seconds, for a fix to set it
    cancel_with: str | None = None  # the keyword that `cancel`, beside the helper, needs as well as the job's id


_UPLOADS = "poll create_and_poll upload_and_poll"
POLL_HELPERS = (
    PollHelper(
        "openai",
        "",
        r"\bthreads\.runs",
        "poll create_and_poll submit_tool_outputs_and_poll",
        "run",
        HOUR,
        cancel_with="thread_id",
    ),
    PollHelper("openai", "", r"\bthreads", "create_and_run_poll", "run", HOUR),
    PollHelper("openai", "", r"\bvideos", "poll create_and_poll", "video", 2 * HOUR),
    PollHelper(
        "openai", "", r"\bvector_stores\.files", _UPLOADS, "file", 2 * HOUR, "max_wait_seconds", since="openai 3.77.0"
    ),
    PollHelper("openai", "", r"\bfile_batches", _UPLOADS, "file", 2 * HOUR, cancel_with="vector_store_id"),
    PollHelper(
        "mistralai",
        "mistralai",
        r"\bworkflows",
        "execute_workflow_and_wait execute_workflow_and_wait_async wait_for_workflow_completion "
        "wait_for_workflow_completion_async",
        "workflow",
        DAY,
        "max_attempts",
    ),
    PollHelper("cohere", "cohere", r"Client\w*\(\)", "wait", "batch", DAY, "timeout", "cohere 5"),
    PollHelper("huggingface_hub", "huggingface_hub", "", "wait_for_job", "job", DAY, "timeout", "huggingface-hub 0"),
    PollHelper(
        "huggingface_hub",
        "huggingface_hub",
        r"(_inference_endpoint\w*|InferenceEndpoint)\(\)(\.\w+\(\))*",
        "wait",
        "endpoint",
        2 * HOUR,
        "timeout",
        "huggingface-hub 0",
    ),
    PollHelper("replicate", "replicate", r"(^replicate|Client\(\))", "run async_run", "prediction", 2 * HOUR),
    PollHelper(
        "replicate",
        "replicate",
        r"\.predictions\.\w+\(\)",
        "wait async_wait output_iterator async_output_iterator",
        "prediction",
        2 * HOUR,
    ),
    PollHelper(
        "fal",
        "fal_client",
        "",
        "subscribe subscribe_async",
        "prediction",
        2 * HOUR,
        "client_timeout",
        "fal-client 1.0.3",
    ),
    PollHelper("fal", "fal_client", r"\.submit(_async)?\(\)", "get iter_events", "prediction", 2 * HOUR),
)
