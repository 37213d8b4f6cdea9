"""Exactly 18: a chain of two models, over a batch of three."""

from langchain_core.output_parsers import StrOutputParser
from langchain_openai import ChatOpenAI

llm = ChatOpenAI(model="gpt-4o-mini")
chain = llm | StrOutputParser() | llm
chain.batch(["a", "b", "c"], {"max_concurrency": 1})
