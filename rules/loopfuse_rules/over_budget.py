"""One request can cost more than the budget.

## What it does

Works out the worst case of each entry point (a route, a command, a task, a script, or a function that nothing calls),
as `loopfuse bounds` does, and reports those above `max-calls` or `max-usd`. It does nothing until one of them is set:

```toml
[tool.loopfuse]
max-calls = 500
max-usd = 20
```

A size that only run time knows counts as 1, unless `[tool.loopfuse.assume.sizes]` gives it a value. Calls to a model
with no known price add no dollars. `loopfuse bounds` shows both.

## Why it matters

Limits multiply. Each of these numbers looks modest in review, and a change to one of them is far from the others.

## Example

```python
def answer(task):
    for _ in range(20):  # the planner
        for _ in range(10):  # the executor
            client.chat.completions.create(model=model, messages=messages)  # 3 attempts by the SDK: 600 calls
```

## Fix

Lower one of the limits. Or `loopfuse fix` puts a guard at the budget round the request, which raises `Halted` in a run
that reaches it. In a chat loop it guards the function that answers one message.

```python
@_loopfuse.guard("answer", requests=500)
def answer(task): ...
```
"""

import re
from collections.abc import Iterator
from math import floor

from loopfuse.api import Entry, Finding, Fix, Guard, Note, Part, Project, Step

SEVERITY = "error"


def check(project: Project) -> Iterator[Finding]:
    most_calls, most_usd = project.settings.max_calls, project.settings.max_usd
    for entry in project.entries if most_calls or most_usd else ():
        spend = project.meter.spend(entry.worst) if most_usd else None
        is_endless = entry.verdict == "unbounded"
        claims, limits = [], {}
        if most_calls and (is_endless or entry.least_calls > most_calls):
            product = "" if entry.product == entry.formula else f" ({entry.product})"
            calls = "any number of model calls" if is_endless else f"{entry.formula} model calls{product}"
            claims.append(f"make {calls}, and `max-calls` is {most_calls:,}")
            limits["requests"] = float(most_calls)
        if most_usd and spend and (spend.usd > most_usd or (is_endless and spend.is_open and spend.usd)):
            amount = f"${spend.usd:,.2f}" + " or more" * (spend.is_open or bool(spend.unpriced))
            amount = "any amount" if is_endless and spend.is_open else amount
            claims.append(f"cost {amount}, and `max-usd` is {most_usd:,g}")
            limits["usd"] = most_usd
        if claims:
            fix, no_fix = _fix(project, entry, limits)
            yield Finding(
                "over-budget",
                "error",
                entry.place,
                f"One request to `{entry.name}` can {'. It can '.join(claims)}.",
                "" if entry.kind == "script" else entry.name,
                evidence=tuple(_notes(entry.steps)),
                advice="Lower one of the limits. `loopfuse bounds` shows the whole worst case.",
                fix=fix,
                no_fix=no_fix,
            )


def _notes(steps: tuple[Step, ...]) -> Iterator[Note]:
    for step in steps:
        if step.place and step.kind == "request":
            yield Note(step.place, "the model call" + f", with {step.times} attempts" * bool(step.times))
        elif step.place and step.kind not in ("guard", "paced"):
            yield Note(step.place, "no limit" if step.kind == "unbounded" else f"up to {step.times} times")
        yield from _notes(step.below)


def _fix(project: Project, entry: Entry, limits: dict[str, float]) -> tuple[Fix | None, str]:
    prices = {model: project.meter.price(model) for model in sorted(entry.worst.models)} if "usd" in limits else {}
    if not all(prices.values()) or "" in prices:
        return None, "a guard needs the price of each model, and one is not known"
    # A framework takes `openai:gpt-4o`, but the guard sees the name that is sent.
    prices |= {re.sub(r"^[a-z_-]+[:/]", "", name): price for name, price in prices.items()}
    table = ", ".join(f'"{name}": ({price.input:g}, {price.output:g})' for name, price in prices.items() if price)
    if not all(name.isprintable() and not set(name) & set('"\\') for name in prices):
        return None, "a model's name cannot be written into the guard"
    sites = _sites(entry.worst, entry, 1)
    if not sites or any(share > limits.get("requests", share) for _, share in sites):
        return None, "no one function or loop holds all the model calls of one request"
    guards = []
    for guard, share in sites:
        arguments = {
            name: f"{floor(most / share)}" if name == "requests" else f"{most / share:.15g}"
            for name, most in limits.items()
        }
        guards.append(guard._replace(arguments=(*arguments.items(), *[("prices", f"{{{table}}}")] * bool(table))))
    return Fix(tuple(dict.fromkeys(guards))), ""


def _sites(part: Part, entry: Entry, share: int) -> list[tuple[Guard, int]]:
    """Where guards hold one request, and no more than one, with how many times a request can enter each."""
    is_paced = any(factor.kind == "paced" for factor in part.factors)
    if part.kind == "function" and part.place and not is_paced:
        return [] if part.name.endswith("<lambda>") else [(Guard(part.place, "function", step=False), share)]
    if part.factor and part.factor.kind != "paced":
        if part.factor.place in entry.loops and not is_paced:
            return [(Guard(part.factor.place, "loop", step=False), share)]
        # The outermost call of a recursion holds the rest. A retry decorator stands outside the guard.
        if part.factor.place != part.parts[0].place:
            if not part.times or not part.factor.what.startswith("@"):
                return []
            share *= part.times
    below = [_sites(each, entry, share) for each in part.parts] if part.kind != "all" else []
    return [site for sites in below for site in sites] if all(below) else []
