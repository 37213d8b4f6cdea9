import itertools

import pytest
from support.agents import Chat, ask
from support.provider import Say

from loopfuse.guard import Halted, guard, retry

LETTER = " ".join(f"word{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")


def outcome(provider, client, arguments, **options):
    provider.behaviour = lambda body: next(arguments)
    with pytest.raises(Halted) as halt:
        Chat(client).finish(guard("run", steps=20, throttle=0, **options))
    return halt.value.reason, len(provider.requests)


@pytest.mark.parametrize(
    ("arguments", "options", "expected"),
    [
        ([{"q": "a"}], {}, ("repeated-action", 6)),
        ([{"q": "a"}], {"repeats": 2}, ("repeated-action", 3)),
        ([{"q": "a"}], {"repeats": False}, ("steps", 20)),
        ([{"q": "a"}, {"q": "b"}, {"q": "c"}], {}, ("repeated-action", 16)),
        ([{"q": f"{LETTER} {end}"} for end in "abcdefg"], {}, ("repeated-action", 6)),
        ([{"q": f"{LETTER} {end}"} for end in "abcdefg"], {"similarity": 1}, ("steps", 20)),
        ([{"q": f"cheap flights to Paris {end}"} for end in "abcdefg"], {"similarity": 0.6}, ("repeated-action", 6)),
        ([{"q": f"{LETTER} page {page}"} for page in range(20)], {}, ("steps", 20)),
        ([{"body": LETTER, "to": name} for name in "abcdefg"], {}, ("steps", 20)),
    ],
)
def test_what_counts_as_a_repeat(arguments, options, expected, provider, client):
    assert outcome(provider, client, itertools.cycle(arguments), **options) == expected


def test_the_same_action_with_a_new_result_is_progress(provider, client):
    provider.behaviour, chat = "repeats", Chat(client)
    with guard("run", steps=20) as fuse:
        for ticket in range(10):
            fuse.step()
            chat.turn()
            chat.messages[-1]["content"] = f"ticket {ticket}"
    assert len(provider.requests) == 10


def test_voting_and_equal_answers_to_different_questions_are_healthy(provider, client):
    provider.behaviour = lambda body: Say("positive")
    with guard("run", steps=20) as fuse:
        for review in range(6):
            fuse.step()
            for _ in range(6):
                ask(client, f"Classify review {review}")
    assert len(provider.requests) == 36


def test_a_budget_of_tokens_alone_leaves_the_authors_loop_to_repeat(provider, client):
    provider.behaviour, chat = "repeats", Chat(client)
    with guard("run", tokens=10**6):
        assert not any(chat.turn() for _ in range(10))


def test_repeats_are_seen_through_a_retry(provider, client):
    provider.behaviour, chat = "repeats", Chat(client)
    with pytest.raises(Halted, match="same action"), guard("run", steps=20) as fuse:
        while True:
            fuse.step()
            retry("ask").run(chat.turn)


def test_actions_noted_by_hand_are_compared():
    with pytest.raises(Halted) as halt, guard("run", repeats=3) as fuse:
        while True:
            fuse.step()
            fuse.action("send", {"to": "ann"}, "sent")
    assert len(halt.value.actions) == 3
