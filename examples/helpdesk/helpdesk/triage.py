import json

from helpdesk.llm import ask


def classify(ticket):
    attempts = 0
    while attempts < 3:
        reply = ask([{"role": "user", "content": f'Reply with {{"team": ...}} for this ticket: {ticket}'}])
        try:
            result = json.loads(reply.content)
        except json.JSONDecodeError:
            continue
        if "team" in result:
            return result["team"]
        attempts += 1
    raise ValueError("the model named no team")
