"""The edits other than guards, and the imports that they need."""

from pathlib import Path

import pytest
from support.fixing import apply, at, fixed, loop_guard, save

from loopfuse.model.edits import AddElse, AddItem, AppendCall, Insert, Replace, SetKeyword, imported

STOP = f"{imported('tenacity', 'stop_after_attempt')}(6)"
SLEEP = f"{imported('time')}.sleep(1)"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f()", "f(n=5)"),
        ("f(a, n=None, b=1)", "f(a, n=5, b=1)"),
        ("f(x for x in y)", "f((x for x in y), n=5)"),
        ("f(a, **options)", 'f(a, **{"n": 5, **options})'),
        ("f(\n    a, b\n)", "f(\n    a, b, n=5\n)"),
        ("f(\n    a,\n    b,\n)", "f(\n    a,\n    b,\n    n=5,\n)"),
        ("f(\n    a\n)", "f(\n    a,\n    n=5\n)"),
        ("f(a,\n  b)", "f(a,\n  b,\n  n=5)"),
        ("f(\n    a,  # one\n    b,  # two\n)", "f(\n    a,  # one\n    b,  # two\n    n=5,\n)"),
        ("f(\n    a  # one\n    # b\n)", "f(\n    a,  # one\n    # b\n    n=5\n)"),
        ("@f\ndef g(): pass", "@f(n=5)\ndef g(): pass"),
        ("é = 'é'; f(a); b = (\n1)", "é = 'é'; f(a, n=5); b = (\n1)"),
    ],
)
def test_set_keyword(before, after):
    save("app.py", f"{before}\n".encode())
    assert fixed(SetKeyword(at("f"), "n", "5")) == f"{after}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [("f(n=1)", "f()"), ("f(n=1, a=2)", "f(a=2)"), ("f(\n  a,\n  n=1,\n)", "f(\n  a,\n)")],
)
def test_remove_keyword(before, after):
    save("app.py", before)
    assert fixed(SetKeyword(at("f"), "n", None)) == after


def test_what_else_comes_from_a_lazy_library_is_lazy():
    save("app.py", "lazy from tenacity.asyncio import AsyncRetrying\n\nAsyncRetrying()\n")
    assert "\nlazy from tenacity import stop_after_attempt\n" in fixed(SetKeyword(at("AsyncRetrying("), "stop", STOP))


@pytest.mark.parametrize("prefix", "ft")
def test_code_that_a_string_quotes_is_left_alone(prefix):
    save("app.py", f'print({prefix}"{{ask()=}} n={{tell()}}")\n')
    [reason] = apply(SetKeyword(at("ask"), "n", "5")).reasons
    assert "quotes the code" in reason
    assert "tell(n=5)" in fixed(SetKeyword(at("tell"), "n", "5"))


def test_a_lazy_import_takes_one_more_name_and_stays_lazy():
    save("app.py", "lazy from tenacity import retry\n\nretry()\n")
    expected = "lazy from tenacity import retry, stop_after_attempt\n\nretry(stop=stop_after_attempt(6))\n"
    assert fixed(SetKeyword(at("retry("), "stop", STOP)) == expected


@pytest.mark.parametrize(
    ("key", "before", "after"),
    [
        ("", "f()", "f(m=[x])"),
        ("", "f(m=None)", "f(m=[x])"),
        ("", "f(m=[a])", "f(m=[a, x])"),
        ("", "f(m=[\n  a,\n])", "f(m=[\n  a,\n  x,\n])"),
        ("", "f(m=[\n  a\n])", "f(m=[\n  a,\n  x\n])"),
        ("", "f(m=others)", "f(m=[*(others or []), x])"),
        ("k", "f()", 'f(m={"k": x})'),
        ("k", "f(m={'k': 1, 'j': 2})", "f(m={'k': x, 'j': 2})"),
        ("k", "f(m={'j': 2})", "f(m={'j': 2, \"k\": x})"),
        ("k", "f(m=config)", 'f(m={"k": x, **(config or {})})'),
    ],
)
def test_add_item(key, before, after):
    save("app.py", before)
    assert fixed(AddItem(at("f"), "m", "x", key)) == after


def test_calls_that_start_at_one_place_are_told_apart_and_compose():
    save("app.py", "x = b.compile().invoke(1e9)\n")
    edits = [
        AppendCall(at("b."), "with_config(n=5)", "compile"),
        SetKeyword(at("b."), "debug", "True", "compile"),
        SetKeyword(at("b."), "last", "1"),
        Replace(at("1e9"), "1000000000.0", "50"),
    ]
    assert fixed(*edits) == "x = b.compile(debug=True).with_config(n=5).invoke(50, last=1)\n"


def test_statements_are_inserted_in_the_files_indentation_and_compose_with_a_guard():
    save("app.py", "while a():\n\ttry: b()\n\texcept E:\n\t\tlog(); continue\n\texcept F: pass\nc()\n")
    text = fixed(
        Insert(at("except"), "start", "if hopeless():\n    raise"),
        Insert(at("except"), "end", "wait()"),
        Insert(at("except F"), "end", "wait()"),
        Insert(at("b()"), "after", "done()"),
        Insert(at("while"), "before", "n = 0"),
        AddElse(at("while"), "raise Out"),
        loop_guard(step=False),
    )
    assert text.split("\n")[2:] == [
        "n = 0",
        'with _loopfuse.guard("app", steps=50):',
        "\twhile a():",
        "\t\ttry:",
        "\t\t\tb()",
        "\t\t\tdone()",
        "\t\texcept E:",
        "\t\t\tif hopeless():",
        "\t\t\t\traise",
        "\t\t\tlog()",
        "\t\t\twait()",
        "\t\t\tcontinue",
        "\t\texcept F:",
        "\t\t\twait()",
        "\telse:",
        "\t\traise Out",
        "c()",
        "",
    ]


@pytest.mark.parametrize(
    ("before", "after", "spelt"),
    [
        ("from tenacity import retry, wait", "from tenacity import retry, stop_after_attempt, wait", ""),
        ("from tenacity import (\n  retry,\n)", "from tenacity import (\n  retry,\n  stop_after_attempt,\n)", ""),
        ("import tenacity as t", "import tenacity as t", "t.stop_after_attempt"),
        ("from tenacity import stop_after_attempt as s", "from tenacity import stop_after_attempt as s", "s"),
        ("from tenacity import *", "from tenacity import *\nfrom tenacity import stop_after_attempt", ""),
        (
            "from tenacity import retry\nstop_after_attempt = 3",
            "from tenacity import retry, stop_after_attempt as stop_after_attempt_2\nstop_after_attempt = 3",
            "stop_after_attempt_2",
        ),
        (
            "try:\n  from tenacity import retry\nexcept ImportError:\n  pass",
            "try:\n  from tenacity import retry, stop_after_attempt\nexcept ImportError:\n  pass",
            "",
        ),
    ],
)
def test_a_name_comes_from_the_files_own_import_where_it_can(before, after, spelt):
    save("app.py", f"{before}\ngo()\n")
    assert fixed(SetKeyword(at("go"), "stop", STOP)) == f"{after}\ngo(stop={spelt or 'stop_after_attempt'}(6))\n"


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ("import os\nimport uuid\n", "import os\nimport time\nimport uuid\n", "time"),
        ("import openai\n", "import time\n\nimport openai\n", "time"),
        ('"""Doc."""\n', '"""Doc."""\n\nimport time\n', "time"),
        ("from __future__ import annotations\n", "from __future__ import annotations\n\nimport time\n", "time"),
        ("#!/usr/bin/env python\n", "#!/usr/bin/env python\nimport time\n\n", "time"),
        ("from time import time\n", "import time as time_2\nfrom time import time\n", "time_2"),
        ("import os\nif a:\n  import time\n", "import os\nimport time as time_2\nif a:\n  import time\n", "time_2"),
    ],
)
def test_a_new_import_goes_where_it_belongs(before, after, name):
    save("app.py", f"{before}go()\n")
    assert fixed(Insert(at("go"), "after", SLEEP)) == f"{after}go()\n{name}.sleep(1)\n"


def test_a_fix_is_made_whole_or_not_at_all_and_spares_the_others():
    save("app.py", "f()\ng(**a, **b)\n")
    save("other.py", "h()\n")
    both = (SetKeyword(at("h", "other.py"), "n", "1"), SetKeyword(at("g"), "n", "1"))
    fixer = apply(both, SetKeyword(at("f"), "n", "1"))
    assert fixer.reasons == ["`n` may already be in one of the call's `**` arguments"]
    assert Path("app.py").read_text() == "f(n=1)\ng(**a, **b)\n"
    assert Path("other.py").read_text() == "h()\n"


def test_a_change_that_would_not_compile_is_not_written():
    save("app.py", "f()\n")
    assert "would not compile" in apply(Insert(at("f"), "after", "break")).reasons[0]
    assert Path("app.py").read_text() == "f()\n"


def test_a_replaced_statement_keeps_its_comments():
    save("app.py", "while a:\n    # above\n    break  # beside\n")
    assert fixed(Insert(at("break"), "instead", "raise Out")) == "while a:\n    # above\n    raise Out  # beside\n"


def test_a_call_that_grows_too_long_gets_a_line_for_each_argument():
    first, second = "a" * 40, "b" * 30
    save("app.py", f"class A:\n    @retry({first})  # why\n    def f(self): pass\n")
    text = fixed(SetKeyword(at("retry"), "stop", second), SetKeyword(at("retry"), "n", "1"))
    assert f"    @retry(\n        {first},\n        stop={second},\n        n=1,\n    )  # why\n" in text


def test_a_string_is_replaced_whatever_its_quotes():
    save("app.py", "go(tries='5')\n")
    assert fixed(Replace(at("'5'"), '"5"', "5")) == "go(tries=5)\n"
