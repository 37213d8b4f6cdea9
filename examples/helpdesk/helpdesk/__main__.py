from helpdesk.agent import answer
from helpdesk.review import polish
from helpdesk.triage import classify

# Each pass waits for a person, so this loop is not reported.
while question := input("> "):
    print(f"[{classify(question)}] {polish(answer(question))}")
