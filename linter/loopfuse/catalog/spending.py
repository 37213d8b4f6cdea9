"""What makes a model call costly, and what caps the cost."""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


TRANSCRIPT = _set(
    """messages msgs history conversation transcript memory chat dialog dialogue contents context scratchpad trajectory
    prompt"""
)
# Library methods that add to a transcript, and those that return the whole of one.
REMEMBERS = r"^a?(add_(\w+_)?messages?|save_context)$"
WHOLE_TRANSCRIPT = _set("to_input_list all_messages")
# With these the provider, or the SDK's chat object, keeps the transcript, and bills all of it on each request.
KEPT_BY_PROVIDER = _set("previous_response_id previous_interaction_id conversation")
CHAT_SENDS = r"(google|vertexai)\b.*\.send_message\w*$"
# Arguments with which the provider shortens it.
TRIMMED_BY_PROVIDER = _set("truncation context_management truncation_strategy")
TRIMS = _set(
    """trim trimmed compact compaction microcompact prune condense compress truncate summarize summarise window shrink
    evict recent clip shorten fit"""
)
# Their result does not grow with their argument.
REDUCERS = _set("len max min sum any all next bool int float isinstance hash pop")

SPEND = _set("token tokens cost costs usd dollars spend spent spending budget usage credits cents price")
# Quantities that are named like spending, but belong to one reply or measure something else.
NOT_SPEND = _set("time seconds retry retries thinking step steps turn turns iteration iterations memory cpu cache")
ENFORCES = _set("check enforce charge consume spend exceeded exhausted ensure guard limit afford reserve assert over")
BOOKKEEPING = _set("add record track update account meter should can continue stop done tick bill ledger")
# Arguments and classes with which a library stops a run on its tokens or cost.
CAP_ARGUMENTS = _set(
    """max_budget max_budget_usd max_cost max_cost_usd cost_limit token_budget total_tokens_limit input_tokens_limit
    request_tokens_limit max_total_tokens max_total_token provider_budget_config budget_usd max_usd"""
)
CAP_CLASSES = _set("TokenUsageTermination TokenBudgetHook BudgetManager BudgetGuard")

LOCAL_MODELS = (
    r"^(ollama(_chat)?|lm_studio|hosted_vllm|llamafile)[/:]|^ollama$|://(localhost|127\.0\.0\.1|0\.0\.0\.0)\b|:11434"
)
LOCAL_CLASSES = r"Ollama|LlamaCpp|GPT4All|LMStudio|^(Transformers|MLX|VLLM)Model$|HuggingFacePipeline"
WHERE_ARGUMENTS = _set("base_url api_base openai_api_base model model_name model_provider endpoint server_url")
NO_TRANSCRIPT = r"[eE]mbed|rerank|moderation|speech|transcription"

IMAGE_PARTS = _set("image_url input_image computer_screenshot inline_data inlineData")
IMAGE_TYPES = r"^(data:)?image/"
IMAGE_CALLS = _set("ImageBlock ImageUrl ImageContent BinaryImage")
HOLD_NO_THINKING = _set("messages input contents tools model system stream temperature top_p max_tokens timeout")
THINKING_BUDGETS = _set("budget_tokens thinking_budget thinkingBudget")
THINKING_EFFORTS = _set("reasoning_effort effort thinking_level")
HIGH_EFFORT = _set("high xhigh max")
LARGE_THINKING = 8000

# What a library call does to the outside world, by a pattern for its path.
SIDE_EFFECTS = {
    "sends a message": r"^(smtplib|aiosmtplib|sendgrid|resend|yagmail|slack\w*|twilio|telegram|discord|tweepy)\b.*\."
    r"(send\w*|chat_postMessage|create|create_tweet)$|^boto3\..*\.(send_\w*email|publish|send_message)$",
    "moves money": r"^(stripe|braintree|paypal\w*|alpaca\w*|ccxt)\b.*\.(create\w*|submit_order|sale|refund)$",
    "posts": r"^(requests|httpx2?|aiohttp)\b.*\.(post|patch)$|^(github|jira)\b.*\.(create|add)_\w+$",
    "writes to a database": r"^(pymongo|motor)\b.*\.insert_\w+$",
}
SIDE_EFFECT_METHODS = (
    r"^(send|create|post$|patch$|insert_|add_comment|publish$|chat_postMessage$|submit_order$|sale$|refund$)"
)
REPEAT_CHECKS = _set("seen already duplicate duplicates dedupe dedup idempotency idempotent repeated sent")
ONLY_READS = _set("search query fetch get read lookup graphql scrape embed token")
