"""How a guard is spelt in each shape of code."""

from textwrap import dedent

import pytest
from support.fixing import STEPS, apply, at, fixed, loop_guard, save

from loopfuse.model.edits import FUSE, Guard


def body(text):
    return text.removeprefix("import _loopfuse\n").lstrip("\n")


def test_comments_and_strings_keep_their_meaning():
    save(
        "app.py",
        '''\
        def run():
            # Until it is done.
            # loopfuse: ignore[retry-storm] slow enough
            while ask(  # the test
                """one
        two""",
            ):

                # first
                act()
                # last
            else:
                return 1
            # after
        ''',
    )
    assert body(fixed(loop_guard())) == dedent('''\
        def run():
            # Until it is done.
            with _loopfuse.guard("run", steps=50) as fuse:
                # loopfuse: ignore[retry-storm] slow enough
                while ask(  # the test
                    """one
        two""",
                ):
                    fuse.step()

                    # first
                    act()
                    # last
                else:
                    return 1
            # after
        ''')


def test_a_one_line_body_becomes_a_block():
    save("app.py", "while ask(): act(); log()  # why\n")
    assert body(fixed(loop_guard())) == dedent("""\
        with _loopfuse.guard("app", steps=50) as fuse:
            while ask():  # why
                fuse.step()
                act()
                log()
        """)


def test_nested_sites_get_their_own_fuses_and_shadow_nothing():
    save(
        "app.py",
        """\
        async def run(fuse):
          while a():
            while b():
              await c()
        """,
    )
    inner = loop_guard(occurrence=1, kind="retry", arguments=(("attempts", "6"),))
    assert body(fixed(inner, loop_guard())) == dedent("""\
        async def run(fuse):
          with _loopfuse.guard("run", steps=50) as fuse_2:
            while a():
              fuse_2.step()
              with _loopfuse.retry("run", attempts=6) as fuse_3:
                while b():
                  await fuse_3.astep()
                  await c()
        """)


def test_a_functions_fuse_does_not_shadow_the_modules():
    save("app.py", "def work():\n    while a(): pass\n\n\nwhile b():\n    work()\n")
    text = fixed(loop_guard(), loop_guard(occurrence=1))
    assert '"work", steps=50) as fuse_2:' in text
    assert '"app", steps=50) as fuse:' in text


def test_findings_on_one_site_share_a_guard_with_the_lower_limits():
    save("app.py", "while a():\n    b()\n")
    tokens = loop_guard(arguments=(("tokens", "9_000"),), step=False)
    fewer = loop_guard(arguments=(("tokens", "100"), ("steps", "70")))
    text = fixed(tokens, loop_guard(), fewer)
    assert text.count("with ") == text.count("fuse.step()") == 1
    assert "steps=50, tokens=100)" in text


def test_a_later_budget_joins_the_guard_and_no_guard_is_added_twice():
    save("app.py", "while a():\n    b()\n")
    fixed(loop_guard())
    text = fixed(loop_guard(arguments=(("tokens", "9"),), step=False))
    assert text.count("with ") == 1
    assert "steps=50, tokens=9)" in text
    assert apply(loop_guard()).reasons == ["it has a guard already"]


def test_a_long_guard_is_broken_over_lines():
    save("app.py", "async def wait_until_the_batch_is_done():\n\twhile a():\n\t\tb()\n")
    arguments = (("cancel", f"lambda: client.batches.cancel({FUSE}.job)"), ("seconds", "9"))
    assert body(fixed(loop_guard(kind="poll", arguments=arguments))).split("\n")[1:5] == [
        "\tasync with _loopfuse.poll(",
        '\t\t"wait_until_the_batch_is_done",',
        "\t\tseconds=9,",
        "\t\tcancel=lambda: client.batches.cancel(fuse.job),",
    ]


def test_waiting_for_a_request_renews_the_budget():
    save("app.py", "while a():\n    if b():\n        c = input().strip()\n    elif d():\n        e = inbox.get()\n")
    text = fixed(loop_guard(waits=(at("input"), at("inbox"))))
    assert "steps=50, per_turn=True)" in text
    assert "            with fuse.waiting(renew=True):\n                e = inbox.get()\n" in text


def test_a_decorator_goes_nearest_the_def():
    save("app.py", "class A:\n    @staticmethod\n    # why\n    def walk(): return A.walk()\n")
    text = fixed(Guard(at("def"), "function", "recursion", STEPS))
    assert '    @staticmethod\n    @_loopfuse.recursion("A.walk", steps=50)\n    # why\n    def walk(): ' in text


def test_a_body_is_guarded_below_its_docstring():
    save("app.py", 'def walk(most):\n    """Doc."""\n    a()\n    return walk(most)\n')
    assert body(fixed(Guard(at("def"), "body", "recursion", (("steps", "most"),)))) == dedent('''\
        def walk(most):
            """Doc."""
            with _loopfuse.recursion("walk", steps=most):
                a()
                return walk(most)
        ''')


GUARD = '_loopfuse.guard("f", steps=50)'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x = await agent.run(q)", f"with {GUARD}:\n        x = await agent.run(q)"),
        ("if a: await agent.run(q)", f"if a:\n        with {GUARD}:\n            await agent.run(q)"),
        ("a; await agent.run(q); b", f"a\n    with {GUARD}:\n        await agent.run(q)\n    b"),
        ("async for e in agent.go(): a", f"with {GUARD}:\n        async for e in agent.go(): a"),
        ("await Console(agent.run_stream())", f"with {GUARD}:\n        await Console(agent.run_stream())"),
        # Each of these runs later, or many times, so a block round the statement would be wrong.
        ("s = agent.run_stream(task=q)", f"s = {GUARD}.run(agent.run_stream, task=q)"),
        ("x = [await agent.run(q) for q in a]", f"x = [await {GUARD}.run(agent.run, q) for q in a]"),
        ("x = lambda: agent.run()", f"x = lambda: {GUARD}.run(agent.run)"),
        ("await gather(agent.run(q), b)", f"await gather({GUARD}.run(agent.run, q), b)"),
        ("while agent.run(input()): a", f"while {GUARD}.run(agent.run, input()): a"),
        ("if a: b\n    elif agent.run(q): c", f"if a: b\n    elif {GUARD}.run(agent.run, q): c"),
    ],
)
def test_a_call_is_guarded_for_as_long_as_its_run_lasts(before, after):
    save("app.py", f"async def f():\n    {before}\n")
    assert body(fixed(Guard(at("agent"), "call", arguments=STEPS))) == f"async def f():\n    {after}\n"


def test_a_guard_for_all_attempts_goes_just_above_the_retry():
    save("app.py", "@app.post('/retry')\n@retry(stop=x)\n@cached\ndef ask(): pass\n")
    text = fixed(Guard(at("def"), "decorators", arguments=STEPS))
    assert """@app.post('/retry')\n@_loopfuse.guard("ask", steps=50)\n@retry(stop=x)\n@cached\n""" in text
