"""One request with each real client, to a provider on loopback: `CLIENTS[name](url, stream)`."""

import json
import urllib.request

OFFLINE = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "none",
    "AWS_SHARED_CREDENTIALS_FILE": "none",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_TELEMETRY": "False",
    "LANGSMITH_TRACING": "false",
    "NO_PROXY": "127.0.0.1",
}
MESSAGES = [{"role": "user", "content": "Hello"}]
CLIENTS, HEAVY = {}, set()


def light(function):
    CLIENTS[function.__name__] = function


def heavy(function):
    light(function)
    HEAVY.add(function.__name__)


def chat(stream):
    usage = {"stream_options": {"include_usage": True}} if stream else {}
    return {"model": "gpt-4o-mini", "messages": MESSAGES, "stream": stream, **usage}


def claude(**more):
    return {"model": "claude-test", "max_tokens": 512, "messages": MESSAGES, **more}


def drain(reply, stream):
    return list(reply) if stream else reply


async def adrain(reply, stream):
    return [event async for event in reply] if stream else reply


def openai_client(url, name="OpenAI", **options):
    import openai

    return getattr(openai, name)(base_url=url + "/v1", api_key="none", **options)


@light
def openai_chat(url, stream):
    return drain(openai_client(url).chat.completions.create(**chat(stream)), stream)


@light
async def openai_chat_async(url, stream):
    async with openai_client(url, "AsyncOpenAI") as client:
        return await adrain(await client.chat.completions.create(**chat(stream)), stream)


@light
def openai_responses(url, stream):
    return drain(openai_client(url).responses.create(model="gpt-4o-mini", input="Hello", stream=stream), stream)


@light
def openai_parse(url, stream):
    import pydantic

    options = {**chat(stream), "response_format": pydantic.create_model("Place", city=(str, ...))}
    del options["stream"]
    if not stream:
        return openai_client(url).chat.completions.parse(**options)
    with openai_client(url).chat.completions.stream(**options) as events:
        return events.get_final_completion()


@light
def anthropic_messages(url, stream):
    import anthropic

    return drain(anthropic.Anthropic(base_url=url, api_key="none").messages.create(**claude(stream=stream)), stream)


@light
async def anthropic_async(url, stream):
    import anthropic

    async with anthropic.AsyncAnthropic(base_url=url, api_key="none") as client:
        if not stream:
            return await client.messages.create(**claude())
        async with client.messages.stream(**claude()) as events:
            return await events.get_final_message()


@light
def raw_urllib(url, stream):
    with urllib.request.urlopen(url + "/v1/chat/completions", json.dumps(chat(stream)).encode()) as response:
        return list(response) if stream else json.load(response)


@heavy
def raw_requests(url, stream):
    import requests

    response = requests.post(url + "/v1/chat/completions", json=chat(stream), stream=stream)
    return list(response.iter_lines()) if stream else response.json()


@heavy
def raw_urllib3(url, stream):
    import urllib3

    response = urllib3.request("POST", url + "/v1/chat/completions", json=chat(stream), preload_content=not stream)
    return list(response) if stream else response.json()


@heavy
async def raw_aiohttp(url, stream):
    import aiohttp

    async with aiohttp.ClientSession(url) as session, session.post("/v1/chat/completions", json=chat(stream)) as reply:
        return await adrain(reply.content, True) if stream else await reply.json()


def gemini(url):
    from google import genai

    return genai.Client(api_key="none", vertexai=False, http_options={"base_url": url})


@heavy
def google_genai(url, stream):
    with gemini(url) as client:
        send = client.models.generate_content_stream if stream else client.models.generate_content
        return drain(send(model="gemini-test", contents="Hello"), stream)


@heavy
async def google_genai_async(url, stream):
    sync = gemini(url)
    async with sync.aio as client:
        send = client.models.generate_content_stream if stream else client.models.generate_content
        return await adrain(await send(model="gemini-test", contents="Hello"), stream)


@heavy
def litellm_openai(url, stream):
    import litellm

    return drain(litellm.completion(**chat(stream), api_base=url + "/v1", api_key="none"), stream)


@heavy
async def litellm_async(url, stream):
    import litellm

    return await adrain(await litellm.acompletion(**chat(stream), api_base=url + "/v1", api_key="none"), stream)


@heavy
def ollama_chat(url, stream):
    import ollama

    return drain(ollama.Client(url).chat("llama", MESSAGES, stream=stream), stream)


@heavy
async def ollama_async(url, stream):
    import ollama

    return await adrain(await ollama.AsyncClient(url).chat("llama", MESSAGES, stream=stream), stream)


def bedrock(url):
    import boto3

    keys = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
    return boto3.client("bedrock-runtime", endpoint_url=url, region_name="us-east-1", **keys)


@heavy
def boto3_converse(url, stream):
    request = {"modelId": "test-v1:0", "messages": [{"role": "user", "content": [{"text": "Hello"}]}]}
    return list(bedrock(url).converse_stream(**request)["stream"]) if stream else bedrock(url).converse(**request)


@heavy
def boto3_invoke(url, stream):
    request = {"modelId": "test-v1:0", "body": json.dumps({"messages": MESSAGES})}
    if stream:
        return list(bedrock(url).invoke_model_with_response_stream(**request)["body"])
    return bedrock(url).invoke_model(**request)["body"].read()


@heavy
def langchain_openai(url, stream):
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="gpt-4o-mini", base_url=url + "/v1", api_key="none", stream_usage=True)
    return list(model.stream("Hello")) if stream else model.batch(["Hello"])


@heavy
async def langchain_anthropic(url, stream):
    from langchain_anthropic import ChatAnthropic

    model = ChatAnthropic(model="claude-test", base_url=url, api_key="none")
    return await adrain(model.astream("Hello"), True) if stream else await model.ainvoke("Hello")
