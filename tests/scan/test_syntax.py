import sys
import textwrap

import pytest
from support.cli import findings, loopfuse, write

from loopfuse.discover.limits import MAX_DEPTH, Unreadable
from loopfuse.discover.stack import run_deep
from loopfuse.discover.syntax import parse

LOOP = """\
import asyncio
lazy import time
lazy from openai import OpenAI, OpenAIError


def ask(text="?"):
    return OpenAI().responses.create(model="gpt-5", input=text).output_text


async def work[T](parts):
    while True:
{}
        if "DONE" in ask():
            return
"""
NEWEST = [
    "def f[T, *Ts, **P](x: T = 1, *args: *Ts): return x[*args]",
    "class A[T: (int, str) = int](list[T]): ...",
    "type Pair[T] = tuple[T, T]",
    "try:\n    ask()\nexcept* (OpenAIError, OSError) as errors:\n    print(errors)",
    "try:\n    ask()\nexcept OpenAIError, OSError:\n    time.sleep(1)",
    'prompt = t"é {ask()!r:>{len(parts)}}"',
    'prompt = f"{parts["k"]} {"\\n".join(parts)} {\n    ask()\n}"',
    "found = [*ask(part) for part in parts]",
    "found = {**ask(part) for part in parts}",
    "found = ask({*part async for part in parts})",
    "match len(parts):\n    case +1:\n        await asyncio.sleep(1)",
]


@pytest.mark.parametrize("code", NEWEST, ids=range(len(NEWEST)))
def test_the_newest_syntax_is_checked_costed_and_fixed(project, code):
    write(project, {"agent.py": LOOP.format(textwrap.indent(code, " " * 8))})
    assert ("unbounded-loop", 11) in [(each["rule"], each["line"]) for each in findings(project)]
    assert "work" in loopfuse(project, "bounds").stdout
    assert loopfuse(project, "fix").returncode == 0
    assert textwrap.indent(code.partition("\n")[0], " " * 12) in (project / "agent.py").read_text()
    assert "error" not in [each["severity"] for each in findings(project)]


def test_a_mistake_is_reported_at_its_line():
    with pytest.raises(Unreadable) as refusal:
        parse("class A[T]: ...\n\n\n\nx = = 1\n")
    assert refusal.value.line == 5


SHAPES = {
    "elif": lambda count: "if a: pass\n" + "elif a: pass\n" * count,
    "sum": lambda count: "x = a" + "+a" * count,
    "sum over lines": lambda count: "x = (a" + "\n+a" * count + ")",
    "decorator": lambda count: "@a" + ".a" * count + "\ndef f(): pass",
    "minus": lambda count: "x = " + "-" * count + "a",
    "chain": lambda count: "a" + ".b()" * (count // 2),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_limit_on_nesting(shape):
    assert run_deep(parse, SHAPES[shape](MAX_DEPTH - 10)).body
    for count in (MAX_DEPTH + 10, 100_000):
        with pytest.raises(Unreadable, match="nests deeper than the limit of 2,000"):
            run_deep(parse, SHAPES[shape](count))


@pytest.mark.parametrize("code", ["(" * 50_000 + ")" * 50_000, "-" * 200_000 + "a", "a" + ".b" * 200_000], ids=range(3))
def test_what_would_fill_the_stack_is_refused(code):
    with pytest.raises(Unreadable, match="nest"):
        run_deep(parse, code)


def test_the_recursion_limit_is_put_back():
    before = sys.getrecursionlimit()
    assert run_deep(sys.getrecursionlimit) > before == sys.getrecursionlimit()
