"""How many HTTP requests one call of an SDK can become, when the provider keeps failing."""

from typing import NamedTuple


class Attempts(NamedTuple):
    path: str  # a pattern for the call's library path, or for its spelling where the client is untyped
    default: int | None  # None where it is not a fixed number
    retries: str = ""  # the keyword that sets the retries, on the call or on what it is called on
    each: int = 1  # the requests that one of those retries can add
    unless: str = ""  # keywords that hand the matter to an object which is not followed


# The first that matches counts. A library that is not here gets a symbol.
SDK_ATTEMPTS = (
    Attempts(r"(litellm|any_llm)\b.*(Router|with_retries)", None),
    Attempts(r"litellm\b", 3, "num_retries|max_retries", 2, "fallbacks|retry_policy"),
    Attempts(r"(openai|anthropic|groq|together|cerebras|cohere|instructor)\b", 3, "max_retries"),
    Attempts(r"google\.genai\b.*\.interactions\.", 5, unless="retry_options"),
    Attempts(r"google\.genai\b", 1, unless="retry_options"),
    Attempts(r"mistralai\b", 1, unless="retry_config|retries"),
    Attempts(r"(ollama|huggingface_hub|replicate|llama_cpp|transformers|vllm|mlx_lm|gpt4all)\b", 1),
    Attempts(r"fal_client\b", 10),
    Attempts(r"langchain_ollama\b", 1),
    Attempts(r"langchain_(openai|anthropic|groq|deepseek|xai)\b", 3, "max_retries"),
    Attempts(r"(agents|pydantic_ai|autogen_agentchat|autogen_ext)\b", 3, "max_retries"),
    # Its own three tries after a rate limit, each of them through the SDK.
    Attempts(r"smolagents\b", 9, unless="max_retries|num_retries|client_kwargs|client"),
    Attempts(r".*\.(converse(_stream)?|invoke_model\w*)$", 5, unless="config"),
    Attempts(r".*\b(completions|responses|embeddings|messages|runs|images)\.[\w.]+$", 3, "max_retries"),
    Attempts(r".*\b(post|request|urlopen)$", 1, unless="retries|max_retries|transport"),
)
# These leave the request to the chat model that they are given.
DELEGATING = r"(langgraph\w*|deepagents|langchain(_classic|_core)?)\b"
PROVIDER_STRINGS = r"(openai|anthropic|azure_openai|groq|deepseek|xai):|gpt-|claude-|o[134]\b"

# instructor asks again when a reply does not validate, and each of those replies is paid for.
REASKS = 3
# Methods that make a request for each item of their first argument.
FOR_EACH = frozenset({"batch", "abatch", "batch_completion", "kickoff_for_each", "embed_documents", "aembed_documents"})
BATCH_JOBS = r"\b(batches\.create|a?create_batch|batch\.jobs\.create)$"

LOCAL_MODEL = r"ollama(_chat)?[/:]"
MODEL_KEYWORDS = ("model", "model_name", "model_id", "modelId", "llm", "engine")
MODEL_NAME = (
    r"([\w.-]+[/:.])?((chat)?gpt-(\d|oss)|o[134](-|$)|claude-(\d|opus|sonnet|haiku)|gemini-\d|"
    r"text-embedding-|(ministral|mistral|codestral)-|command-[ra]|deepseek-|grok-|llama-?\d|qwen[\d-]|nova-)[\w.:@-]*$"
)
