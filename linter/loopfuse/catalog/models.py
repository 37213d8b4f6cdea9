"""Which calls are requests to a model, and which ask after a provider's job.

A library call is known by its path from the import, with `()` for each call on the way, such as
`openai.OpenAI().chat.completions.create`.
"""

from typing import Literal, NamedTuple

from loopfuse.catalog import names

HOUR = 3600
DAY = 24 * HOUR


class ModelApi(NamedTuple):
    packages: str  # a pattern for the start of the path
    methods: str  # the last name; `()` is a call of the object itself
    on: str = ""  # a pattern that the rest of the path must contain
    but_not: str = ""
    kind: Literal["request", "run"] = "request"  # a run of an agent, chain or graph may make many requests
    paid: bool = True


_OPENAI_STYLE = "openai|groq|together|cerebras|fireworks|zhipuai|zai|portkey_ai|perplexity|langfuse|volcenginesdk\\w+"
_LANGCHAIN = r"langchain\w*"
_RUNNABLE = "invoke ainvoke stream astream astream_events astream_log batch abatch"
_LOCAL = "Ollama|LlamaCpp|HuggingFacePipeline|GPT4All"
_CHAT_MODEL = r"\.(Chat(?!Prompt|Message)\w+|\w*ChatOpenAI|\w*OpenAI|\w*LLM|Ollama|\w*Bedrock\w*|init_chat_model|llms|\w*GenerativeAI|VertexAI|Anthropic|Cohere|HuggingFace(Pipeline|Endpoint|Hub)|LlamaCpp|GPT4All|\w*ChatModel|\w*LanguageModel)\b"  # noqa: E501
_CHAT_METHODS = f"{_RUNNABLE} predict apredict predict_messages apredict_messages generate agenerate ()"
_LLAMA_METHODS = """complete acomplete chat achat stream_complete astream_complete stream_chat astream_chat predict
    apredict structured_predict astructured_predict chat_with_tools achat_with_tools stream_chat_with_tools
    astream_chat_with_tools predict_and_call apredict_and_call"""

MODEL_APIS = (
    ModelApi(
        _OPENAI_STYLE,
        "create acreate parse stream compact generate edit create_variation create_and_poll create_and_stream "
        "create_and_run create_and_run_poll create_and_run_stream submit_tool_outputs submit_tool_outputs_and_poll "
        "submit_tool_outputs_stream remix",
        on=r"\.(completions|embeddings|responses|images|speech|transcriptions|translations|runs|videos|batches|rerank|"
        r"decisions|ChatCompletion|Completion|Embedding|Image)(\.with_\w+)?$",
    ),
    ModelApi("openai", "create_and_run create_and_run_poll create_and_run_stream", on=r"\.threads$"),
    ModelApi("anthropic", "create parse stream", on=r"\.(messages|completions|batches)(\.with_\w+)?$"),
    ModelApi("anthropic", "tool_runner until_done", kind="run"),
    ModelApi(
        r"google\.(genai|generativeai)|vertexai",
        "generate_content generate_content_stream generate_content_async embed_content generate_images edit_image "
        "upscale_image generate_videos send_message send_message_stream send_message_async generate_text predict "
        "chat",
    ),
    ModelApi(r"google\.genai", "create", on=r"\.(interactions|batches)$"),
    ModelApi(
        "litellm|any_llm",
        "completion acompletion text_completion atext_completion responses aresponses embedding aembedding "
        "image_generation aimage_generation image_edit aimage_edit transcription atranscription speech aspeech rerank "
        "arerank video_generation avideo_generation batch_completion anthropic_messages completion_with_retries "
        "create_batch acreate_batch",
    ),
    ModelApi(
        "mistralai",
        "complete complete_async stream stream_async parse parse_async chat chat_stream process process_async start "
        "start_async append append_async",
        on=r"(\.(chat|fim|agents|ocr|conversations)|Client\(\))$",
    ),
    ModelApi("mistralai", "create create_async", on=r"\.(embeddings|responses|jobs)$"),
    ModelApi("cohere", "chat chat_stream embed rerank generate classify summarize"),
    ModelApi("ollama", "chat generate embed embeddings", paid=False),
    ModelApi("instructor", "create create_partial create_iterable create_with_completion"),
    ModelApi(
        "huggingface_hub",
        "chat_completion text_generation text_to_image text_to_video feature_extraction create",
        on="InferenceClient",
    ),
    ModelApi("replicate", "run stream async_run async_stream"),
    ModelApi("replicate", "create async_create", on=r"\.predictions$"),
    ModelApi("fal_client", "run submit subscribe stream run_async submit_async subscribe_async stream_async"),
    ModelApi("dashscope", "call async_call"),
    ModelApi(r"azure\.ai", "complete create_and_process create_and_process_run create_run"),
    ModelApi("lumaai|runwayml", "create"),
    ModelApi("xai_sdk", "sample stream parse"),
    ModelApi(
        "llama_cpp", "create_chat_completion create_completion ()", on=r"Llama(\.from_pretrained)?\(\)$", paid=False
    ),
    ModelApi("transformers|vllm|mlx_lm|gpt4all", "generate chat", but_not="Tokenizer|Processor", paid=False),
    ModelApi("transformers", "()", on=r"\.pipeline\(\)$", paid=False),
    ModelApi(_LANGCHAIN, _CHAT_METHODS, on=rf"({_LOCAL})\w*\(\)(\.(bind|with)\w*\(\))*$", paid=False),
    ModelApi(_LANGCHAIN, _CHAT_METHODS, on=rf"{_CHAT_MODEL}[\w.]*\(\)(\.(bind|with|configurable)\w*\(\))*$"),
    ModelApi(_LANGCHAIN, "embed_query embed_documents aembed_query aembed_documents"),
    ModelApi(
        f"{_LANGCHAIN}|langgraph\\w*|deepagents",
        f"{_RUNNABLE} run arun predict apredict acall plan aplan ()",
        on=r"(Agent\w*|_agent|Chain|_chain|QA|compile|Compiled\w+|Pregel|RunnableWithMessageHistory)(\.from_\w+)?\(\)"
        r"(\.(bind|with)\w*\(\))*$",
        kind="run",
    ),
    ModelApi("llama_index", _LLAMA_METHODS, on=r"\.Ollama\(\)$", paid=False),
    ModelApi("llama_index", _LLAMA_METHODS),
    ModelApi("llama_index", "run query aquery", on=r"Agent|Workflow|[qQ]uery_?[eE]ngine", kind="run"),
    ModelApi("agents", "run run_sync run_streamed", on="Runner", kind="run"),
    ModelApi("claude_agent_sdk|claude_code_sdk", "query", kind="run"),
    ModelApi("crewai", "kickoff kickoff_async akickoff kickoff_for_each execute_task execute_sync", kind="run"),
    ModelApi("crewai", "call", on="LLM"),
    ModelApi(r"autogen\w*", "create create_stream", on="Client|Wrapper"),
    ModelApi(
        r"autogen\w*|ag2",
        "run run_stream on_messages on_messages_stream initiate_chat a_initiate_chat initiate_chats generate_reply "
        "a_generate_reply initiate_group_chat run_group_chat ask",
        but_not="Tool|Executor",
        kind="run",
    ),
    ModelApi("agent_framework\\w*", "run run_stream get_response", kind="run"),
    ModelApi(r"google\.adk", "run run_async run_debug", on="Runner|Agent", kind="run"),
    ModelApi("pydantic_ai", "run run_sync run_stream run_stream_sync run_stream_events iter", on="Agent", kind="run"),
    ModelApi("smolagents|haystack|swarm", "run run_async", on=r"Agent|Pipeline|Generator|Swarm", kind="run"),
    ModelApi("agno|phi", "run arun print_response aprint_response", on="Agent|Team|Workflow", kind="run"),
    ModelApi("strands", "invoke_async stream_async ()", on=r"(Agent|Swarm|build)\(\)$", kind="run"),
    ModelApi("dspy", "() forward acall", on=r"\.(Predict|ChainOfThought|ReAct|RLM|LM|Avatar)\(\)$", kind="run"),
    ModelApi(
        "semantic_kernel",
        "invoke invoke_stream invoke_prompt get_response get_chat_message_content get_chat_message_contents",
        kind="run",
    ),
)

# Endings that mean a model call whatever they are called on, such as a client that arrives untyped.
MODEL_ENDINGS = (
    r"\b(completions|responses|embeddings|ChatCompletion|Completion|transcriptions|speech)(\.with_\w+)?"
    r"\.(a?create|parse|stream)$",
    r"\bbeta\.messages\.(create|stream|parse)$",
    r"\bmessages\.(stream|batches\.create)$",
    r"\bthreads\.runs\.(create|stream|submit_tool_outputs)\w*$",
    r"\bimages\.(generate|edit)$",
    r"\.chat\.complete(_async)?$",
    r"\.(generate_content\w*|converse|converse_stream|invoke_model\w*|invoke_agent|create_chat_completion)$",
)
ENDING_METHODS = "converse converse_stream invoke_model invoke_model_with_response_stream invoke_agent"
ENDING_METHODS += " create acreate parse edit generate_content generate_content_async generate_content_stream"
ENDING_METHODS += " complete_async create_chat_completion submit_tool_outputs acompletion embed"
# Names whose objects are called directly, and so have no method for a search to find.
CALLABLE_MODELS = names("llm lm Predict ChainOfThought ReAct pipeline Llama LLMChain Agent")
# Other services have `messages.create` too, so it needs one of these arguments.
MESSAGE_ARGUMENTS = frozenset({"model", "max_tokens", "messages", None})

# An object that cannot be traced is taken for a model when both its name and the method's say so.
MODEL_NOUNS = names(
    """llm llms lm vlm gpt chatgpt claude gemini openai anthropic ollama agent chain assistant chatbot crew"""
)
WEAK_MODEL_NOUNS = names("model chat client provider graph engine ai backend")
MODEL_VERBS = names(
    """invoke ainvoke stream astream chat achat complete acomplete completion chat_completion generate agenerate
    predict apredict ask aask query call acall run arun run_sync step astep send_message generate_response
    generate_reply get_response get_completion generate_text stream_chat kickoff prompt"""
)
WEAK_MODEL_VERBS = names(
    """ainvoke chat achat acomplete chat_completion generate_response generate_reply get_completion generate_text
    stream_chat"""
)
MODEL_ONLY_VERBS = names("invoke generate agenerate complete stream astream send_message")

HTTP_PACKAGES = r"requests|httpx2?|aiohttp|urllib3?|http\.client|curl_cffi"
HTTP_SENDS = frozenset({"post", "request", "urlopen", "stream", "send"})
MODEL_URLS = (
    r"/chat/completions|/v1/(messages|responses|completions|embeddings|images/|audio/|predictions)|"
    r"[gG]enerateContent|:11434|/api/(chat|generate)\b|/openai/deployments|/aigc/|/chat-completions"
)
MODEL_HOSTS = (
    r"api\.(openai|anthropic|replicate|deepseek|groq|together|mistral|cohere|x|stability|bfl|(dev\.)?runwayml|lumalabs|"
    r"klingai|minimaxi?|assemblyai|elevenlabs|heygen|d-id|meshy|perplexity|moonshot|siliconflow|wavespeed|kie)\.|"
    r"openrouter\.ai|generativelanguage\.|aiplatform\.|openai\.azure|dashscope|fal\.run|bigmodel\.cn|volces\.com|"
    r"leonardo\.ai|api-inference\.|modelscope\.cn"
)
URL_WORDS = names("completions v1 11434 generateContent deployments openrouter dashscope")
JOB_URLS = r"/(batches|predictions|videos?|generations?|transcripts?|fine_tuning)\b|/threads/.*/runs|2(video|image)"
# Code that submits a prompt and gets a job's id back.
JOB_REQUEST = r"""(?s)\A(?=.*["']prompt["']\s*:)(?=.*\bpost\()(?=.*\b(task|job|request|generation|prompt)_?[iI]d\b)"""
LOCAL_URLS = r"localhost|127\.0\.0\.1|:11434"
PROMPT_KEYS = frozenset({"messages", "prompt", "contents", "input"})
TUNING_KEYS = frozenset({"model", "max_tokens", "temperature", "generationConfig", "max_new_tokens"})


class JobApi(NamedTuple):
    kind: str
    status: str  # a pattern for the end of the status call's path, or of its spelling where the client is untyped
    window: float  # the seconds that a healthy job may take
    cancel: str | None = "cancel"  # the method beside the status call that cancels, given the same arguments
    packages: str = ""  # needed where the ending alone is too common


JOB_APIS = (
    JobApi("batch", r"\bbatches\.retrieve$", DAY),
    JobApi("batch", r"\bbatches\.get$", 2 * DAY),
    JobApi("batch", r"\bbatch\.jobs\.get$", DAY),
    JobApi("batch", r"\ba?retrieve_batch$", DAY, None, "litellm"),
    JobApi("batch", r"\bembed_jobs\.get$", DAY),
    JobApi("batch", r"\.get_model_invocation_job$", 3 * DAY, None),
    JobApi("batch", r"Batch\w*Job[\w.]*\(\)\.refresh$", 3 * DAY, None, r"vertexai|google\.cloud"),
    JobApi("run", r"\bruns\.retrieve$", HOUR),
    JobApi("run", r"\.(runs\.get|get_run)$", HOUR, None, r"azure\.ai"),
    JobApi("response", r"\bresponses\.retrieve$", 2 * HOUR),
    JobApi("response", r"\binteractions\.get$", 2 * HOUR),
    JobApi("fine-tuning job", r"\b(fine_tuning(\.jobs)?\.retrieve|tunings\.get|FineTun\w+\.retrieve)$", 7 * DAY),
    JobApi("fine-tuning job", r"\.get_model_customization_job$", 7 * DAY, None),
    JobApi("evaluation", r"\bevals\.runs\.retrieve$", DAY),
    JobApi("video", r"\b(videos\.retrieve|get_async_invoke|video_status)$", 2 * HOUR, None),
    JobApi("video", r"\boperations\.get(_videos_operation)?$", 2 * HOUR, None),
    JobApi("video", r"\.(generations\.get|tasks\.retrieve)$", 2 * HOUR, None, "lumaai|runwayml"),
    JobApi("file", r"\bfile_batches\.retrieve$", 2 * HOUR),
    JobApi("file", r"\bvector_stores\.(files\.)?(retrieve|list)$", 2 * HOUR, None),
    JobApi(
        "file",
        r"\.(files\.(get|retrieve)|get_file|File\.retrieve)$",
        2 * HOUR,
        None,
        r"openai|together|groq|mistralai|google\.gen",
    ),
    JobApi("prediction", r"\.(reload|async_reload)$", 2 * HOUR, "cancel", "replicate"),
    JobApi("prediction", r"\b(predictions|trainings)\.(get|async_get)$", DAY),
    JobApi("prediction", r"\.status(_async)?$", 2 * HOUR, None, "fal_client"),
    JobApi("job", r"\.inspect_job$", DAY, None, "huggingface_hub"),
    JobApi("job", r"\.fetch$", 2 * HOUR, "cancel", "dashscope"),
)
JOB_METHODS = """retrieve get retrieve_batch aretrieve_batch get_model_invocation_job refresh get_run list get_file
    reload get_model_customization_job get_async_invoke video_status get_videos_operation async_reload async_get status
    status_async inspect_job fetch"""
HTTP_JOB = JobApi("job", "", DAY, None)

# The names that may be a request whatever the project imports.
REQUEST_WORDS = MODEL_VERBS | HTTP_SENDS | CALLABLE_MODELS | names(f"{JOB_METHODS} {ENDING_METHODS}")
