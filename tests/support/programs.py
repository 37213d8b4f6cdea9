"""Small agent programs, and notebooks made of them."""

import json

LLM = """\
from openai import OpenAI

client = OpenAI()


def ask(prompt):
    return client.responses.create(model="gpt-5", input=prompt).output_text
"""

AGENT = """\
from llm import ask


def work(task):
    while True:
        task = ask(task)
        if "DONE" in task:
            return task
"""

RUNAWAY = LLM + AGENT.removeprefix("from llm import ask\n")
RUNAWAY_LINE = 11


def notebook(*cells, language="python"):
    """Each cell is its code, or a whole cell as a dict."""
    code = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    document = {
        "cells": [cell if isinstance(cell, dict) else {**code, "source": cell.splitlines(True)} for cell in cells],
        "metadata": {"kernelspec": {"language": language}},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    return json.dumps(document, indent=1)
