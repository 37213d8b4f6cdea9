"""Retries that hammer a provider: at once, in vain, or at several levels.

## What it does

Reports a retry of a model call that has a cap, but

- makes 3 attempts or more with no backoff (5, if one catch-all also covers the parsing of the reply);
- sends the same request again after an error that cannot heal, such as a bad key or a prompt that is too long: it
  names such an error, or catches every error for 5 attempts or more (7 in a decorator); or
- sits on other retries, so that one call can become 9 requests or more (over 25, if the only other layer is the one
  that the SDK adds unasked).

A handler that changes the request, such as by shortening the prompt or switching the model, is not reported.

## Why it matters

Immediate retries all land in the same outage or rate-limit window, and keep it open. Permanent errors fail every
attempt, and hide their cause until the last. Layers multiply: 5 attempts round 5, on an SDK that makes 3, are 75
requests.

## Example

```python
for attempt in range(10):
    try:
        return client.responses.create(model=model, input=prompt)
    except openai.APIError:
        continue
```

## Fix

`loopfuse fix` adds backoff with jitter, and lets permanent errors out at once. A decorator gets its library's own
options. Nested retries get a guard that caps the requests of all the layers together.

```python
    except openai.APIError as error:
        _loopfuse.raise_if_permanent(error)
        time.sleep(_loopfuse.backoff(attempt))
        continue
```

Where the loop swallows its last error, a fix that raises needs `--unsafe`.
"""

from collections.abc import Iterator
from math import prod

from loopfuse.api import GUARD, Cycle, Edit, Finding, Fix, Guard, Insert, Project, Replace, SetKeyword, Storm, imported
from loopfuse_rules._bounded import bounded

SEVERITY = "warning"
_UNCOUNTED = "3"  # a wait of 2 to 4 seconds, where there is no count that rises


def check(project: Project) -> Iterator[Finding]:
    for cycle in bounded(project):
        storm = project.traits.storm(cycle)
        if not storm or project.traits.is_guarded(cycle):
            continue
        faults = _faults(storm)
        mended = _mend_library(cycle, storm) if cycle.library else _mend_by_hand(storm)
        edits = (*mended, *_cap_layers(project, cycle, storm))
        yield Finding(
            "retry-storm",
            "warning",
            cycle.place,
            f"This retry {', and '.join(faults)}.",
            cycle.scope,
            calls=cycle.calls,
            evidence=(*(flaw.note for flaw in storm.hasty + storm.hopeless), *(layer.note for layer in storm.layers)),
            advice=" ".join(faults.values()),
            fix=Fix(edits, safe=storm.raises or not (storm.hopeless or storm.layers)),
        )


def _faults(storm: Storm) -> dict[str, str]:
    """Each fault, with its remedy."""
    found = {}
    if storm.hasty:
        found["has no backoff"] = "Wait longer after each failure, with jitter."
    if storm.hopeless:
        found["repeats errors that cannot heal"] = "Retry only rate limits, timeouts and server errors."
    if storm.layers:
        requests = prod(layer.attempts for layer in storm.layers)
        found[f"multiplies with those below it, to {requests} requests for one call"] = "Retry at one level only."
    return found


def _mend_by_hand(storm: Storm) -> Iterator[Edit]:
    for handler in filter(None, (flaw.handler for flaw in storm.hopeless)):
        yield Insert(handler.place, "start", f"{GUARD}.raise_if_permanent({handler.error})")
    sleep = f"await {imported('asyncio')}.sleep" if storm.is_async else f"{imported('time')}.sleep"
    wait = f"{sleep}({GUARD}.backoff({storm.counter or _UNCOUNTED}))"
    for handler in filter(None, (flaw.handler for flaw in storm.hasty)):
        yield from (Insert(place, "before", wait) for place in handler.continues)
        if handler.falls_through:
            yield Insert(handler.place, "end", wait)
    if storm.hasty and storm.unnamed:
        yield Replace(storm.unnamed, "_", storm.counter)


def _mend_library(cycle: Cycle, storm: Storm) -> Iterator[Edit]:
    place = storm.call or cycle.place
    if storm.hasty:
        waits = storm.waits or (("wait", f"{imported('tenacity', 'wait_random_exponential')}(max=8)"),)
        yield from (SetKeyword(place, keyword, code) for keyword, code in waits)
    if not storm.hopeless:
        return
    may_heal = f"lambda error: not {GUARD}.is_permanent(error)"
    if cycle.library == "backoff":
        yield SetKeyword(place, "giveup", f"{GUARD}.is_permanent")
    elif cycle.library == "retrying":
        yield SetKeyword(place, "retry_on_exception", may_heal)
    else:
        chosen = f"{storm.choice} & " if storm.choice else ""
        yield SetKeyword(place, "retry", f"{chosen}{imported('tenacity', 'retry_if_exception')}({may_heal})")


def _cap_layers(project: Project, cycle: Cycle, storm: Storm) -> Iterator[Edit]:
    if storm.layers:
        most = max(project.settings.limits.attempts, *(layer.attempts for layer in storm.layers))
        arguments = (("requests", str(most)),)
        if storm.function:
            yield Guard(storm.function, "decorators", arguments=arguments, step=False)
        else:
            yield Guard(cycle.place, "loop", arguments=arguments, step=False)
