"""Meters one HTTP request against the fuses that cover it."""

from __future__ import annotations

from contextvars import ContextVar
from functools import wraps
from math import inf
from time import monotonic
from typing import TYPE_CHECKING, Any

from .process import Contained, binding, cover, lock, say_once, share
from .repeats import Action
from .usage import Usage, cost
from .wire import Reply, Request, model_request

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from .fuse import Fuse

# The call that is being sent, so that a client which sits on another is counted once.
_sending: ContextVar[Call | None] = share("sending", ContextVar("loopfuse_sending", default=None))
_LONGEST_RETRY_AFTER = 60
_FAULTS = Contained("token counts may be low: could not meter a request", once=True)


def _harmless(function: Callable[..., Any]) -> Callable[..., Any]:
    """A fault in metering must never break the request."""

    @wraps(function)
    def attempt(*args: Any) -> Any:
        with _FAULTS:
            return function(*args)
        return None

    return attempt


def begin(describe_request: Callable[..., tuple[str, str, Any]], *args: Any) -> Call | None:
    """Admit a request or stop the run. Return None where the request is not a guard's business."""
    fuses = binding(cover())
    outer = _sending.get()
    if not fuses or (outer and outer.request and outer.fuses == fuses):
        return None
    call: Call | None = _identify(fuses, describe_request, args)
    if call:
        call.admit()
    return call


@_harmless
def _identify(fuses: list[Fuse], describe_request: Callable[..., tuple[str, str, Any]], args: Any) -> Call | None:
    method, path, body = describe_request(*args)
    body = body.encode() if isinstance(body, str) else bytes(body) if isinstance(body, (bytes, bytearray)) else b""
    if request := model_request(method.upper(), path, body):
        return Call(fuses, request)
    # Other requests only answer to the deadline. Clean-up after a stop goes through, but a poll's next look does not.
    polling = method.upper() == "GET" and fuses[0].kind == "poll"
    if polling:
        fuses[0].job = path.rstrip("/").rpartition("/")[2]
    elif path.endswith("cancel") or any(fuse.cause for fuse in fuses):
        return None
    fuses = [fuse for fuse in binding(cover(inherited=False)) if not fuse.closed]
    return Call(fuses, None) if fuses else None


class Call:
    """Use it as a context manager round the sending, then give it the reply."""

    def __init__(self, fuses: list[Fuse], request: Request | None) -> None:
        self.fuses, self.request = fuses, request
        self.delay = 0.0
        self._reply: Reply | None = None
        self._charged: dict[str, float] = {}
        self._filed = False
        self._clock = 0.0

    def admit(self) -> None:
        if not self.request:
            self.check_deadline()
            return
        for fuse in self.fuses:
            if fuse not in self.fuses[0].parents:  # a generator's fuse and its consumer's need not be related
                fuse.check()
        for fuse in self.fuses if self.request.is_turn else ():
            if not fuse.stepped:
                fuse.advance()
            # To the guards further out, all of a nested loop is one step.
            if fuse.turns and (fuse.stepped or "steps" in fuse.limits):
                break
        spend(self.fuses, "requests", 1)
        for fuse in self.fuses:
            fuse.turns += self.request.is_turn
        self.delay = max(fuse.delay() if fuse.not_before else fuse.throttle() for fuse in self.fuses)

    def timeout(self, seconds: Any) -> Any:
        """Shorten a client's timeout to the nearest deadline."""
        left = max(min(fuse.seconds_left() for fuse in self.fuses), 0) + 0.01
        if left == inf or (isinstance(seconds, (int, float)) and 0 < seconds < left):
            return seconds
        return min(left, 2e6)  # sockets refuse much more

    def check_deadline(self) -> None:
        for fuse in reversed(self.fuses):
            if cause := fuse.overdue():
                fuse.trip(cause)

    def __enter__(self) -> None:
        self._clock = monotonic()
        self._token = _sending.set(self)

    def __exit__(self, kind: object, error: BaseException | None, trail: object) -> None:
        if _sending.get() is self:
            _sending.reset(self._token)
        if error:
            self.broke(error)

    def broke(self, error: BaseException) -> None:
        self.end()
        if isinstance(error, Exception):
            if self.request:
                self._fail()
                for fuse in self.fuses:
                    fuse.failed(error)
                    fuse.idle_since, fuse.answered = monotonic(), False
            self.check_deadline()

    @_harmless
    def opened(self, status: int, headers: Mapping[str, str]) -> None:
        if not self.request:
            return
        if status < 300:
            self._reply = Reply(headers.get("content-type") or "")
            for side in ("input", "output"):
                if count := headers.get(f"x-amzn-bedrock-{side}-token-count"):
                    self._reply.counts[f"{side}tokencount"] = int(count)
            return
        self._fail()
        pause = headers.get("retry-after") or ""
        for fuse in self.fuses:
            fuse.error, fuse.failure, fuse.idle_since, fuse.answered = None, f"HTTP {status}", monotonic(), False
            if fuse.kind == "retry" and pause.isdigit():
                fuse.idle_since += min(int(pause), _LONGEST_RETRY_AFTER)

    @_harmless
    def reserve(self) -> None:
        """Charge an estimate for a body that is still to be read, because the caller may never finish it."""
        if self._reply and self.request:
            self._charge(_amounts(self.fuses, self._reply.usage(self.request), self.request.model))

    def feed(self, data: bytes) -> None:
        if self._reply:
            self._feed(self._reply, data)
        self.check_deadline()

    @_harmless
    def _feed(self, reply: Reply, data: bytes) -> None:
        reply.feed(data)
        if reply.finished:  # a caller may stop reading at the last event
            self.end()

    @_harmless
    def end(self, data: bytes = b"") -> None:
        reply, self._reply = self._reply, None
        if not (reply and self.request):
            return
        reply.feed(data)
        reply.end()
        usage, model = reply.usage(self.request), reply.model or self.request.model
        amounts = _amounts(self.fuses, usage, model)
        if "usd" not in amounts and any(fuse.priced for fuse in self.fuses):  # the caller may price it by its alias
            amounts = _amounts(self.fuses, usage, self.request.model)
        _check_amounts(self.fuses, amounts, model)
        self._charge(amounts, model)
        actions = reply.actions() if self.request.is_turn else []
        # A retry passes its first answer on to the loop round it. Any other scope keeps its answers to itself.
        judge = next((f for f in self.fuses if f.kind != "retry" or f.repeats or f.metered), None)
        with lock:
            for fuse in self.fuses:
                fuse.answered, fuse.error, fuse.failure = True, None, None
                fuse.metered.append(usage.input + usage.output)
                fuse.actions.extend([Action(fuse.steps, *action) for action in actions])
            if actions and judge and judge.repeats:
                step = judge.steps if judge.stepped else 0
                if not judge.repeats.is_resample(step, self.request.fingerprint()):
                    judge.compare(judge.repeats, actions, self.request.situation)

    @_harmless
    def _fail(self) -> None:
        if self.request and "failed_requests" not in self._charged:
            self._charge({"failed_requests": 1}, self.request.model)

    def _charge(self, amounts: dict[str, float], model: str | None = None) -> None:
        """Replace what has been charged so far. The first charge that names the model is filed under it."""
        amounts["model_seconds"] = monotonic() - self._clock
        charged = self._charged
        _add(self.fuses, {what: n - charged.get(what, 0) for what, n in amounts.items()} if charged else amounts)
        charged.update(amounts)
        if model is not None and not self._filed:
            self._filed = True
            _file(self.fuses, model, amounts)


def spend(fuses: list[Fuse], what: str, amount: float) -> None:
    """Add to a count in all of the fuses, or stop the run if one has no room for it."""
    with lock:
        full = [fuse for fuse in fuses if not fuse.allows(what, fuse.spent[what] + amount)]
        for fuse in () if full else fuses:
            fuse.spent[what] += amount
    for fuse in full[-1:]:
        fuse.trip(fuse.used_up(what))
    for fuse in fuses:
        fuse.warn(what, fuse.spent[what])


def charge_response(fuses: list[Fuse], response: Any) -> None:
    reply = Reply()
    reply.take(_fields(response))
    usage, seen = reply.usage(None), fuses[0].metered
    with lock:
        # Frameworks rename a reply but keep its counts, so those tell whether the hooks have seen it.
        if usage.input + usage.output in seen:
            seen[seen.index(usage.input + usage.output)] = -1
            return
    if usage.input or not seen:
        amounts = _amounts(fuses, usage, reply.model)
        _check_amounts(fuses, amounts, reply.model)
        _add(fuses, {**amounts, "requests": 1})
        _file(fuses, reply.model, amounts)


def _fields(value: Any, depth: int = 3) -> Any:
    """An SDK's object as plain data."""
    for method in ("model_dump", "to_dict"):
        if hasattr(value, method):
            return getattr(value, method)()
    if depth and (isinstance(value, dict) or hasattr(value, "__dict__")):
        items = value if isinstance(value, dict) else vars(value)
        return {key: _fields(item, depth - 1) for key, item in items.items()}
    return value


def _amounts(fuses: list[Fuse], usage: Usage, model: str) -> dict[str, float]:
    amounts: dict[str, float] = {
        "tokens": usage.input + usage.output,
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "cached_tokens": usage.cache_read,
        "estimated_tokens": usage.estimated,
    }
    tables = [fuse.options.get("prices", {}) for fuse in fuses if fuse.priced]
    if tables and (usd := cost(usage, model, tables)) is not None:
        amounts["usd"] = usd
    return amounts


def _check_amounts(fuses: list[Fuse], amounts: dict[str, float], model: str) -> None:
    """A budget never quietly counts less than it should."""
    for fuse in fuses:
        if (amounts["estimated_tokens"] or not amounts["tokens"]) and ("tokens" in fuse.limits or fuse.priced):
            say_once(
                f"guard {fuse.name!r} saw a reply with no usage, and estimates its tokens."
                " An OpenAI chat stream reports usage only with stream_options={'include_usage': True}"
            )
        if "usd" not in amounts and fuse.needs_price:
            detail = (
                f"it has a dollar limit but no price for the model {model!r}."
                " Pass prices={model: Price(input, output)}, or install genai-prices"
            )
            say_once(f"guard {fuse.name!r} cannot go on: {detail}")
            fuse.condemn(("no-price", detail))


def _add(fuses: list[Fuse], change: dict[str, float]) -> None:
    budgets = {}
    with lock:
        for fuse in fuses:
            for what, amount in change.items():
                fuse.spent[what] += amount
            fuse.quiet_until = 0
            budgets.update(fuse.budgets)
    for budget in budgets.values():
        for what in ("tokens", "usd"):
            budget.spend(what, change.get(what, 0))


def _file(fuses: list[Fuse], model: str, amounts: dict[str, float]) -> None:
    with lock:
        for fuse in fuses:
            totals = fuse.models[model or "unknown"]
            totals["requests"] += 1
            for what, amount in amounts.items():
                totals[what] += amount
