import ast
import sys

import pytest

from loopfuse.discover.limits import MAX_DEPTH, Unreadable
from loopfuse.discover.stack import run_deep
from loopfuse.discover.syntax import parse

NEWER = [
    "def f[T, *Ts, **P](x: T = ask()): return ask()",
    "async def f[\n    T: (int, str) = int,  # why\n](x): ask()",
    "class A[T]: ask()",
    "class A[\n  T\n] (B[T], key=ask()): ask()",
    "type Pair[T] = tuple[T, T]; ask()",
    "type Pair[\n  T\n] = (\n  T\n); ask()",
    "try:\n  ask()\nexcept* (A, B) as e: ask()\nexcept * C: ask()",
    "try:\n  ask()\nexcept A, B:\n  ask()",
    "try:\n  ask()\nexcept* A, (B):\n  ask()",
    "for type in [ask()]: type X[T: '['] = ask()  # type Y = 1",
    "@a\n# why\n@b\ndef f[T](): ask()\nif x: ask()\n\nelse:\n  class B[T]: ask()\nask()",
    "def f(*args: *Ts): return x[*a, * ask()]",
    'x = t"é {ask()!r:>{ask()}}" Rt"{ask()}"; y = "t" "isn\'t"',
    "x = t'{t'{y}'}'\nask()",
    'x = f"{a["k"]}"\nask()',
    'x = (\n  "a"  # why\n  f"{"\\n".join(y)}"\n  f"{f"{f"{z}"}"}"\n)\nask()',
    "x = f'{\n  y  # why\n}'\nask()",
    "\x0cclass A[T]:\n\tdef f(self):\n\t\task()",
    "class A[T]: ...\nx = " + " + ".join(["a"] * 1000) + "\ny = (" + "'a'\n" * 1000 + ")\nask()",
]


def calls(tree, name="ask"):
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and getattr(node.func, "id", "") == name]


@pytest.mark.parametrize("code", NEWER, ids=range(len(NEWER)))
def test_newer_syntax_keeps_lines_and_columns(code):
    text, tree = run_deep(parse, code)
    assert text.count("\n") == code.count("\n")
    lines = code.encode().split(b"\n")
    assert len(calls(tree)) == code.count("ask()")
    assert all(lines[call.lineno - 1][call.col_offset :].startswith(b"ask()") for call in calls(tree))


def test_a_rewritten_string_keeps_its_words_and_its_calls():
    _, tree = parse('post(f"{urls["base"]}/chat/completions {\n  ask("x") } {[a for a in b], (yield)}").json()')
    assert [call.lineno for call in calls(tree)] == [2]
    assert "/chat/completions" in ast.dump(tree)


def test_a_real_mistake_after_newer_syntax_is_the_one_reported():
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
    assert run_deep(parse, SHAPES[shape](MAX_DEPTH - 10))[1].body
    for count in (MAX_DEPTH + 10, 100_000):
        with pytest.raises(Unreadable, match="nests deeper than the limit of 2,000"):
            run_deep(parse, SHAPES[shape](count))


@pytest.mark.parametrize("prefix", ["", "class A[T]: "])
@pytest.mark.parametrize("code", ["(" * 50_000 + ")" * 50_000, "-" * 200_000 + "a", "a" + ".b" * 200_000], ids=range(3))
def test_what_would_crash_the_other_parser_is_refused(prefix, code):
    with pytest.raises(Unreadable, match="nest"):
        run_deep(parse, prefix + code)


def test_the_recursion_limit_is_put_back():
    before = sys.getrecursionlimit()
    assert run_deep(sys.getrecursionlimit) > before == sys.getrecursionlimit()
