"""The guard's cost beside agentguard47's, in one run.

    pip install agentguard47==2.0.0 openai
    python benchmarks/guard.py

Each figure is the median CPU time of five fresh processes, which take turns. The exit status is 1 unless
the guard costs at most half as much on every row, imports in under 25 ms, and holds its memory over a million steps.
"""

import json
import logging
import os
import platform
import subprocess
import sys
import time
from functools import partial
from itertools import count
from statistics import median

ROUNDS = 5
PLENTY = 10**12
IMPORT = "import logging, time; start = time.process_time(); import {}; print(time.process_time() - start)"


def least(function, calls, batches=15):
    def batch():
        start = time.process_time()
        for _ in range(calls):
            function()
        return (time.process_time() - start) / calls

    return min(batch() for _ in range(batches))


def our_guard():
    from loopfuse.guard import Price, guard

    logging.disable(logging.WARNING)  # it would say that the step rows make no request
    return guard("bench", steps=PLENTY, seconds=3600, tokens=PLENTY, usd=PLENTY, prices={"gpt-4o-mini": Price(1, 1)})


def their_budget():
    from agentguard import BudgetGuard

    return BudgetGuard(max_calls=PLENTY, max_tokens=PLENTY, max_cost_usd=PLENTY)


def our_step():
    with our_guard() as fuse:
        return least(fuse.step, 20_000)


def their_step():
    """Its budget alone: its deadline and its loop check are further calls."""
    return least(partial(their_budget().consume, calls=1), 20_000)


def openai_call(history):
    """A call on the real SDK, whose transport answers at once with a new tool call."""
    import httpx2
    import openai

    pages = count()

    def answer(request):
        function = {"name": "search", "arguments": json.dumps({"page": next(pages)})}
        message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
        usage = {"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000}
        body = json.dumps({"model": "gpt-4o-mini", "choices": [{"index": 0, "message": message}], "usage": usage})
        return httpx2.Response(200, headers={"content-type": "application/json"}, content=iter([body.encode()]))

    transport = httpx2.Client(transport=httpx2.MockTransport(answer))
    client = openai.OpenAI(base_url="http://127.0.0.1/v1", api_key="none", http_client=transport)
    messages = [{"role": "assistant" if n % 2 else "user", "content": "word " * 200} for n in range(history)]
    # extra_body skips the SDK's slow conversion of each message, whose noise would drown the difference.
    return lambda: client.chat.completions.create(model="gpt-4o-mini", messages=[], extra_body={"messages": messages})


def our_call(history):
    call = openai_call(history)
    bare = least(call, 50)
    with our_guard() as fuse:
        guarded = least(lambda: (fuse.step(), call()), 50)
    assert fuse.used("tokens") == 1000 * fuse.steps
    return guarded - bare


def their_call(history):
    from agentguard import Tracer, TraceSink, patch_openai

    class Discard(TraceSink):
        def emit(self, event):
            pass

    call, budget = openai_call(history), their_budget()
    bare = least(call, 50)
    patch_openai(Tracer(sink=Discard()), budget_guard=budget)
    guarded = least(call, 50)
    assert budget.state.tokens_used == 1000 * budget.state.calls_used > 0
    return guarded - bare


def growth():
    """Bytes gained between step 1,000 and step 1,000,000, with an action noted at each."""
    import tracemalloc

    with our_guard() as fuse:
        tracemalloc.start()
        for step in range(1, 1_000_001):
            fuse.step()
            fuse.action("read", step, step)
            if step == 1000:
                early = tracemalloc.get_traced_memory()[0]
        return tracemalloc.get_traced_memory()[0] - early


def in_process(code):
    command = [sys.executable, "-c", code]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return float(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def measure(expression):
    return f"import runpy; globals().update(runpy.run_path({__file__!r})); print({expression})"


def main():
    rows = {
        "step check": (measure("our_step()"), measure("their_step()")),
        "metered call, 1 KB request": (measure("our_call(1)"), measure("their_call(1)")),
        "metered call, 40 KB request": (measure("our_call(39)"), measure("their_call(39)")),
        "import, beyond logging": (IMPORT.format("loopfuse.guard"), IMPORT.format("agentguard")),
    }
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores; microseconds")
    print(f"{'':30}{'loopfuse':>12}{'agentguard47':>14}{'ratio':>8}")
    holds = True
    for name, pair in rows.items():
        rounds = [[in_process(code) for code in pair] for _ in range(ROUNDS)]
        ours, theirs = (median(times) for times in zip(*rounds, strict=True))
        print(f"{name:30}{ours * 1e6:12,.2f}{theirs * 1e6:14,.2f}{ours / theirs:8.2f}")
        holds &= ours <= theirs / 2 and ours < 0.025
    gained = in_process(measure("growth()"))
    print(f"memory gained over a million steps: {gained:,.0f} bytes")
    return not (holds and gained < 10_000)


if __name__ == "__main__":
    sys.exit(main())
