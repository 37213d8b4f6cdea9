"""Import names that mean an installed library, even where a file of the project has the same name."""

_NAMES = """
    ag2 agent_framework agents agno aiohttp anthropic autogen autogen_agentchat autogen_core autogen_ext azure backoff
    boto3 cerebras claude_agent_sdk click cohere crewai dashscope deepagents dspy elevenlabs fal_client fastapi
    fireworks flask google gradio groq haystack httpx httpx2 huggingface_hub instructor langchain langchain_classic
    langchain_community langchain_core langgraph litellm llama_cpp llama_index loopfuse mcp mistralai numpy ollama
    openai prompt_toolkit pydantic pydantic_ai redis replicate requests retry retrying rich semantic_kernel smolagents
    stamina strands streamlit tenacity together torch transformers typer vertexai vllm websockets yaml zhipuai
"""
THIRD_PARTY = frozenset(_NAMES.split())
