from helpdesk.llm import ask


def polish(draft, max_rounds=None):
    rounds = 0
    while max_rounds is None or rounds < max_rounds:
        rounds += 1
        reply = ask([{"role": "user", "content": f"Improve this answer, or reply APPROVED: {draft}"}])
        if "APPROVED" in reply.content:
            return draft
        draft = reply.content
    raise ValueError("the answer was never approved")
