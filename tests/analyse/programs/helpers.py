"""Limits that are kept by other functions and objects, beside the same shapes with no limit."""

import functools
import time
from dataclasses import dataclass, replace

from openai import OpenAI
from pydantic import BaseModel, model_validator

DELAYS = (1, 2, 4)


def consult():
    return OpenAI().responses.create(model="gpt-5", input="go")


def require(condition):
    if not condition:
        raise RuntimeError


class Meter:
    def __init__(self):
        self.n = 0

    def bump(self):
        self.n += 1
        if self.n > 10:
            raise RuntimeError


class Session:
    def __init__(self):
        self.meter = Meter()

    def begin(self):
        self.meter.bump()


class Delegating:
    most = 10

    def too_many(self, n):
        return n >= self.most

    def may_go_on(self, n):
        if self.too_many(n):
            return False
        return True

    def give_up(self):
        raise RuntimeError

    def look_at(self, n):
        if self.too_many(n):
            self.give_up()

    def take_turn(self, n):
        self.look_at(n)
        return consult()

    def only_report(self, n):
        if self.too_many(n):
            print("long")

    def by_a_predicates_predicate(self):
        n = 0
        while self.may_go_on(n) and consult().more:  # is: bounded
            n += 1

    def by_a_check_on_the_way_to_the_model(self):
        n = 0
        while self.take_turn(n).more:  # is: bounded
            n += 1

    def by_a_helper_that_only_raises(self):
        n = 0
        while consult().more:  # is: bounded
            n += 1
            if n > 10:
                self.give_up()

    def not_by_one_that_only_reports(self):
        n = 0
        while consult().more:  # is: unbounded agent
            n += 1
            self.only_report(n)


def by_a_condition_that_is_passed():
    n = 0
    while consult().more:  # is: bounded
        n += 1
        require(n <= 10)


def by_a_default_predicate(stop_when=lambda n: n >= 10):
    n = 0
    while not stop_when(n) and consult().more:  # is: bounded
        n += 1


def by_a_helpers_helper():
    session = Session()
    while consult().more:  # is: bounded
        session.begin()


@dataclass
class Completed:
    max_steps: int | None = None
    max_turns: int | None = None

    def __post_init__(self):
        if self.max_steps is None:
            self.max_steps = 20


class Validated(BaseModel):
    max_steps: int | None = None

    @model_validator(mode="after")
    def fill(self):
        self.max_steps = self.max_steps or 20
        return self


def by_a_default_that_construction_fills_in():
    completed, validated, n = Completed(), Validated(), 0
    while consult().more and (completed.max_steps is None or n < completed.max_steps):  # is: bounded
        n += 1
    while consult().more and (validated.max_steps is None or n < validated.max_steps):  # is: bounded
        n += 1
    while consult().more and (completed.max_turns is None or n < completed.max_turns):  # is: unbounded sentinel
        n += 1


@dataclass
class State:
    step: int = 0
    done: bool = False

    @property
    def why_stop(self):
        if self.step >= 10:
            return "steps"
        return None


def by_a_count_that_each_copy_carries(model, table):
    state = State()
    while state.step < 10 and consult().more:  # is: bounded
        state = replace(state, step=state.step + 1)
    while state.step < 20 and consult().more:  # is: bounded
        state = State(step=state.step + 1)
    while model.turn < 10 and consult().more:  # is: bounded
        model = model.model_copy(update={"turn": model.turn + 1})
    while table["turn"] < 10 and consult().more:  # is: bounded
        table = {**table, "turn": table["turn"] + 1}


def not_by_one_that_a_new_object_drops():
    state = State()
    while state.step < 10:  # is: unbounded leaky
        state.step += 1
        if consult().restart:
            state = State(done=state.done)


def decide(n):
    if n >= 10:
        return State(n, True)
    return State(n, False)


def by_a_positional_field():
    n = 0
    while consult().more:  # is: bounded
        decision = decide(n)
        if decision.done:
            return
        n += 1


def by_a_property_in_a_variable():
    state = State()
    while consult().more:  # is: bounded
        reason = state.why_stop
        if reason:
            return
        state.step += 1


def by_a_table_of_delays():
    attempt = 0
    while True:  # is: bounded
        try:
            return consult()
        except Exception:
            time.sleep(DELAYS[attempt])
            attempt += 1


def not_by_one_whose_index_is_capped():
    attempt = 0
    while True:  # is: unbounded retry
        try:
            return consult()
        except Exception:
            time.sleep(DELAYS[min(attempt, 2)])
            attempt += 1


def not_by_one_whose_index_wraps_round():
    slot = 0
    while True:  # is: unbounded retry
        try:
            return consult()
        except Exception:
            time.sleep(DELAYS[slot])
            slot = (slot + 1) % len(DELAYS)


def not_by_one_whose_index_is_set_back():
    slot = 0
    while consult().more:  # is: unbounded
        time.sleep(DELAYS[slot])
        slot += 1
        if slot == 3:
            slot = 0


class StepLimit:
    def __init__(self):
        self.steps, self.max_steps, self.items = 0, 10, []

    def __enter__(self):
        self.steps += 1
        if self.steps > self.max_steps:
            raise RuntimeError

    def __len__(self):
        return len(self.items)

    def keep(self, item):
        self.items.append(item)

    def before_model(self):
        self.steps += 1
        if self.steps > self.max_steps:
            raise RuntimeError

    def is_over(self, turn):
        return turn >= self.max_steps


def perhaps_by_one_of_a_list():
    hooks, turn = [StepLimit()], 0
    while consult().more:  # is: unknown
        for hook in hooks:
            hook.before_model()
    while consult().more and not any(each.is_over(turn) for each in hooks):  # is: unknown
        turn += 1


def perhaps_by_a_special_method():
    keeper = StepLimit()
    while True:  # is: unknown
        with keeper:
            consult()
    while len(keeper) < 20:  # is: unknown
        keeper.keep(consult())


def counted(method):
    @functools.wraps(method)
    def wrapper(self):
        self.steps += 1
        if self.steps > self.max_steps:
            raise RuntimeError
        return method(self)

    return wrapper


class Base:
    def __init__(self):
        self.steps, self.max_steps = 0, 10

    def should_stop(self):
        return False

    @counted
    def step(self):
        return consult()

    def perhaps_by_a_decorator(self):
        while self.step().more:  # is: unknown
            pass

    def perhaps_by_an_override(self):
        while not self.should_stop() and consult().more:  # is: unknown
            self.steps += 1


class Heir(Base):
    def should_stop(self):
        return self.steps >= 10
