"""One run's budget: what it has spent, and when it must stop."""

from __future__ import annotations

from collections import defaultdict, deque
from contextlib import contextmanager
from math import inf
from threading import get_ident
from time import monotonic, sleep
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from .calls import charge_response, spend
from .escape import Escape
from .limits import REASONS, THROTTLE_AT, WARN_AT, Adaptive, Options, overrides
from .process import Halted, describe, lock, log, running_loop, say_once, serials
from .repeats import Action, Repeats
from .retries import backoff

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from .alarm import Alarm

_ACTIONS_KEPT = 100


class Cause(NamedTuple):
    reason: str
    detail: str


class Fuse:
    """What `with guard(...) as fuse` gives. Users call the methods down to `interrupt`; the guard calls the rest."""

    def __init__(self, name: str, kind: str, limits: dict[str, Any], options: Options, parents: list[Fuse]) -> None:
        self.name, self.kind, self.options, self.parents = name, kind, options, parents
        self.serial, self.thread = next(serials), get_ident()
        self._given = {**limits, **{w: v for w, v in overrides().items() if kind != "poll" or w == "seconds"}}
        repeats = options.get("repeats")
        self._times = (5 if kind == "guard" and "steps" in limits else 0) if repeats is None else repeats
        # Each shared budget once, however many of the enclosing guards name it.
        self.budgets = {b.identity: b for fuse in (*parents, self) for b in fuse.options.get("shared", ())}
        self.needs_price = "usd" in self._given or any("usd" in budget.limits for budget in self.budgets.values())
        self.priced = self.needs_price or "prices" in options
        self._watchful = bool(self.budgets) or "remaining" in options or "interrupt" in options or kind == "retry"
        self.steps = self.turns = 0
        self.stepped = kind in ("poll", "recursion")  # until then, each model request is a step
        self.cause: Cause | None = None  # why it tripped
        self.doom: Cause | None = None  # why it will trip, unless the run ends first
        self._interruption: Cause | None = None
        self.halted_children: list[str] = []
        self.closed = self.lingers = self.is_async = self.answered = False
        self.halt: Halted | None = None
        self.report: Callable[[], Halted] | None = None
        self.alarm: Alarm | None = None
        self.escape = Escape()
        self.job = ""
        self.result: Any = None
        self.state: dict[str, Any] = {}
        self.error: BaseException | None = None
        self.failure: str | None = None
        self.actions: deque[Action] = deque(maxlen=_ACTIONS_KEPT)
        self.metered: deque[int] = deque(maxlen=_ACTIONS_KEPT)  # the tokens of replies that the hooks have counted
        self.idle_since = self.not_before = 0.0
        self._pauses = 0
        self._start()

    def _start(self) -> None:
        self.limits: dict[str, float] = {w: v.start if isinstance(v, Adaptive) else v for w, v in self._given.items()}
        self.spent: dict[str, float] = defaultdict(int)
        self.models: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(int))
        # One history for the traffic and one for `action`, so that neither breaks up a streak in the other.
        self.repeats, self._noted_repeats = (
            Repeats(self._times, self.options.get("similarity", 0.9)) if self._times else None for _ in range(2)
        )
        self.started = self._paused_at = monotonic()
        self._waited = 0.0
        self._warned = False
        self._least, self._least_at = inf, (0, 0.0)  # the least work that has remained, and the step and time of it
        self._grown_at: dict[str, float] = {}
        self._quiet_steps = self.quiet_until = 0.0

    def step(self) -> None:
        """Begin a pass, or stop the run. In a `retry`, also back off."""
        if self.steps < self._quiet_steps and (now := monotonic()) < self.quiet_until:
            for parent in self.parents:
                if now >= parent.quiet_until:
                    break
            else:
                self.steps += 1
                return
        self._step()
        # A coroutine must not sleep here, so its next model request waits instead.
        if self.not_before and not (self.is_async and running_loop()):
            sleep(self.delay())

    async def astep(self) -> None:
        """`step`, with the backoff awaited."""
        self._step()
        if delay := self.delay():
            from asyncio import sleep

            await sleep(delay)

    def count(self, name: str, amount: float = 1) -> None:
        """Spend from a named counter before acting. Stops the run if that would pass a limit."""
        fuses = [self, *self.parents]
        known = [fuse.limits for fuse in fuses] + [budget.limits for budget in self.budgets.values()]
        if name in REASONS or not any(name in limits for limits in known):
            raise ValueError(f"loopfuse: guard {self.name!r} has no counter {name!r}")
        if not 0 <= amount < inf:
            raise ValueError(f"loopfuse: {name} cannot be counted by {amount!r}: give the gross amount")
        self.check()
        spend(fuses, name, amount)
        self.draw(name, amount)

    def record(self, response: Any) -> None:
        """Count a response that the HTTP hooks cannot see. One that they did see is not counted again."""
        charge_response([self, *self.parents], response)

    def action(self, name: str, arguments: Any = None, result: Any = None) -> None:
        """Note an action and its result, for the repeat check and the record."""
        self.actions.append(Action(self.steps, name, arguments))
        seen = repr(result)  # the caller may go on to change the object
        self.compare(self._noted_repeats, [(name, arguments)], lambda: seen)

    def keep(self, result: Any = None, **state: Any) -> None:
        """Keep the best result so far, and any state, for `Halted` to carry."""
        if result is not None:
            self.result = result
        self.state.update(state)

    def failed(self, error: BaseException) -> None:
        """Note why an attempt failed. The last one becomes the cause of `Halted`."""
        self.error, self.failure = error, describe(error)

    def renew(self) -> None:
        """Start this guard's budget again, because a person has asked for something new. A trip is not undone."""
        if not self.cause:
            self.steps, self.doom, self.halted_children = min(self.steps, int(self.stepped)), None, []
            self._start()

    @contextmanager
    def waiting(self, *, renew: bool = False) -> Iterator[None]:
        """Stop the clocks of this guard and those round it, while waiting for a person."""
        with paused([self, *self.parents]):
            yield
        if renew:
            self.renew()

    @property
    def warning(self) -> str | None:
        """From 70% of any limit, a sentence to pass to the model."""
        share, what = self.pressure()
        if share < WARN_AT:
            return None
        return f"You have used {share:.0%} of your budget of {what}. Finish now with the best answer that you have."

    def interrupt(self) -> None:
        """Stop the run from outside: another thread or task, or a signal handler."""
        self._interruption = Cause("interrupted", "it was interrupted")
        self.quiet_until = 0
        if self.alarm:
            self.alarm.ring()

    def used(self, what: str) -> float:
        if what == "seconds":
            return (self._paused_at if self._pauses else monotonic()) - self.started - self._waited
        return self.steps if what == "steps" else self.spent[what]

    def pressure(self, ignoring: str = "") -> tuple[float, str]:
        """The largest share of a limit that has been used, and that limit's name."""
        return max(((self.used(w) / most, w) for w, most in self.limits.items() if w != ignoring), default=(0, ""))

    def seconds_left(self) -> float:
        if self._pauses or (self.closed and not self.lingers):
            return inf
        given = self._given.get("seconds", inf)
        return float(given.maximum if isinstance(given, Adaptive) else given) - self.used("seconds")

    def next_look(self) -> float | None:
        """Seconds until a stop could fall due while nothing happens."""
        if "stall_seconds" in self.options or "interrupt" in self.options:
            return 0.05
        return max(self.limits["seconds"] - self.used("seconds"), 0.01) if "seconds" in self.limits else None

    def delay(self) -> float:
        """Seconds of backoff that are still owed."""
        return max(0, min(self.not_before - monotonic(), *(fuse.seconds_left() for fuse in (self, *self.parents))))

    def throttle(self) -> float:
        slowed = self._warned and self.kind == "guard" and self.pressure("seconds")[0] >= THROTTLE_AT
        return self.options.get("throttle", 0.25) if slowed else 0

    def overdue(self) -> Cause | None:
        """A cause that stops even a request that is under way."""
        if self.cause or (self.closed and not self.lingers):
            return self.cause
        if "interrupt" in self.options and self.options["interrupt"].is_set():
            return Cause("interrupted", "it was interrupted")
        seconds = self.used("seconds")
        if not self.allows("seconds", seconds):
            return self.used_up("seconds")
        most = self.options.get("stall_seconds", inf)
        if seconds - self._least_at[1] >= most and not self._progressed():
            return Cause("no-progress", f"the work left did not fall in {most:g} seconds")
        return self._interruption

    def check(self) -> None:
        """Stop the run if this guard, or one round it, has nothing left for another request."""
        now = monotonic()
        for fuse in (*reversed(self.parents), self):
            if now < fuse.quiet_until:
                continue
            if cause := fuse.cause if fuse.closed and not fuse.lingers else fuse.overdue() or fuse.spent_out():
                fuse.trip(cause)
        for budget in self.budgets.values():
            if what := budget.used_up():
                self._trip_shared(budget.identity, what)

    def spent_out(self) -> Cause | None:
        for what in ("tokens", "usd"):
            if not self.allows(what, self.spent[what] * (1 + 1e-12)):  # at exactly the limit, nothing is left
                return self.used_up(what)
            self.warn(what, self.spent[what])
        self.warn("seconds", self.used("seconds"))
        seconds = self.limits.get("seconds", inf) * (1 if self._warned else WARN_AT)
        self.quiet_until = 0 if self._watchful or self.doom else self.started + self._waited + seconds
        if self.cause or self._interruption or self.halted_children:  # after the line above, in case of a race
            self.quiet_until = 0
        return self.doom

    def advance(self) -> None:
        """Count a step, whether the caller took it or a request stands for it."""
        self.check_children()
        if "remaining" in self.options and not self._progressed():
            most = self.options.get("stall_steps", inf if "stall_seconds" in self.options else 10)
            if self.steps - self._least_at[0] >= most:
                self.trip(Cause("no-progress", f"the work left did not fall in {most} steps"))
        with lock:
            if allowed := self.kind == "poll" or self.allows("steps", self.steps + 1):
                self.steps += 1
        if not allowed:
            self.trip(self.used_up("steps"))
        self.warn("steps", self.steps)
        if self.kind == "guard":
            self.draw("steps", 1)

    def descend(self, depth: int) -> None:
        self.check_children()
        self.check()
        if not self.allows("steps", depth):
            self.trip(self.used_up("steps"))
        self.steps = max(self.steps, depth)

    def check_children(self) -> None:
        if len(self.halted_children) > self.options.get("tolerate", 0):
            self.trip(Cause("child-halted", f"guard {self.halted_children[-1]!r} halted inside it"))

    def draw(self, what: str, amount: float) -> None:
        for identity, budget in self.budgets.items():
            drawn_above = what == "runs" and any(identity in parent.budgets for parent in self.parents)
            if not drawn_above and not budget.spend(what, amount, within_limit=True):
                self._trip_shared(identity, what)

    def compare(self, history: Repeats | None, actions: list[tuple[str, Any]], result: Callable[[], Any]) -> None:
        if history and (length := history.see(actions, result)):
            what = "the same action" if length == 1 else f"the same {length} actions"
            self.condemn(Cause("repeated-action", f"it took {what}, with the same result, {self._times} times"))

    def condemn(self, cause: tuple[str, str]) -> None:
        self.doom = self.doom or Cause(*cause)
        self.quiet_until = 0

    def allows(self, what: str, total: float) -> bool:
        while total > self.limits.get(what, inf):
            given = self._given[what]
            if not isinstance(given, Adaptive) or self.limits[what] >= given.maximum:
                return False
            self._progressed()
            if self._least >= self._grown_at.get(what, self._grown_at[""]):
                return False
            self._grown_at[what] = self._least
            self.limits[what] = min(given.maximum, self.limits[what] + given.start)
            self._warned = False
        return True

    def trip(self, cause: Cause) -> NoReturn:
        first, self.cause = not self.cause, self.cause or cause
        self.quiet_until = 0
        if first and self.alarm:
            self.alarm.tripped()
        if first and self.closed and self.report:  # work that outlived the scope has no edge left to cross
            raise self.report()
        raise self.escape.stop(f"guard {self.name!r} stopped the run: {self.cause.detail}")

    def pause(self, change: int) -> None:
        with lock:
            if not self._pauses:
                self._paused_at = monotonic()
            self._pauses += change
            if not self._pauses:
                self._waited += monotonic() - self._paused_at

    def warn(self, what: str, used: float) -> None:
        if not self._warned and (share := used / self.limits.get(what, inf)) >= WARN_AT:
            self._warned = True
            log.warning("loopfuse: guard %r has used %.0f%% of its %s", self.name, share * 100, what)

    def used_up(self, what: str) -> Cause:
        unit = {"retry": "attempts", "recursion": "levels"}.get(self.kind, what) if what == "steps" else what
        return Cause(REASONS.get(what, "counter"), f"it reached its limit of {self.limits[what]:,.10g} {unit}")

    def mention_silence(self) -> None:
        if self.kind == "guard" and not self.spent["requests"] and not self.limits.keys().isdisjoint(("tokens", "usd")):
            say_once(
                f"guard {self.name!r} has seen no model request, so its budget has counted nothing."
                " If its client does not use httpx, aiohttp, urllib3 or urllib, pass each response to fuse.record()"
            )

    def _step(self) -> None:
        if not self.stepped:
            self.stepped, self.steps, self._least_at = True, 0, (0, self._least_at[1])
        self.check()
        self.advance()
        if self.steps == 3:
            self.mention_silence()
        if self.kind == "retry":
            # An answer that the caller rejected needs no backoff; a failure does, less the time already slept.
            wait = 0 if self.steps == 1 or self.answered else backoff(self.steps - 2)
            self.not_before = max(self.not_before, self.idle_since + wait)
            self.idle_since, self.answered = max(monotonic(), self.not_before), False
        most = self.limits.get("steps", inf)
        self._quiet_steps = 0 if self.steps < 3 else most - 1 if self._warned else most * WARN_AT - 1

    def _progressed(self) -> bool:
        remaining = self.options["remaining"]()
        self._grown_at.setdefault("", remaining)
        if fell := remaining < self._least:
            self._least, self._least_at = remaining, (self.steps, self.used("seconds"))
        return fell

    def _trip_shared(self, identity: Any, what: str) -> NoReturn:
        owner = next(fuse for fuse in (*reversed(self.parents), self) if identity in fuse.budgets)
        most = self.budgets[identity].limits[what]
        owner.trip(Cause("shared-budget", f"its shared budget reached its limit of {most:,.10g} {what}"))


@contextmanager
def paused(fuses: list[Fuse]) -> Iterator[None]:
    for fuse in fuses:
        fuse.pause(1)
    try:
        yield
    finally:
        for fuse in fuses:
            fuse.pause(-1)
