"""Programs of awkward shapes, at any size. Each has a loop that reaches a model through all of it."""

HEAD = """\
from openai import OpenAI

client = OpenAI()


def ask(prompt):
    return client.responses.create(model="gpt-5", input=prompt).output_text

"""
LOOP = """
def work(task):
    while True:
{body}
        if "DONE" in task:
            return task
"""


def huge_function(size: int) -> str:
    steps = [f"        text{n + 1} = ask(text{n})\n        print(text{n + 1}, {n})" for n in range(size)]
    return HEAD + LOOP.format(body="\n".join(["        text0 = task", *steps, f"        task = text{size}"]))


def branches(size: int) -> str:
    arms = [
        f"        elif task == 'tool{n}':\n            task = ask('{n}')\n            continue" for n in range(size)
    ]
    return HEAD + LOOP.format(body="\n".join(["        if not task:\n            task = ask('go')", *arms]))


def dense_calls(size: int) -> str:
    """Each function calls the ten before it, so the paths are beyond counting."""
    functions = ["def step0(task):\n    return ask(task)\n"]
    for n in range(1, size):
        calls = " + ".join(f"step{callee}(task)" for callee in range(max(n - 10, 0), n))
        functions.append(f"def step{n}(task):\n    return {calls}\n")
    return HEAD + "".join(functions) + LOOP.format(body=f"        task = step{size - 1}(task)")


def deep_inheritance(size: int) -> str:
    classes = ["class Agent0:\n    def reply(self, task):\n        return ask(task)\n"]
    for n in range(1, size):
        classes.append(
            f"class Agent{n}(Agent{n - 1}):\n    def reply(self, task):\n        return super().reply(task)\n"
        )
    return HEAD + "".join(classes) + LOOP.format(body=f"        task = Agent{size - 1}().reply(task)")


SHAPES = {
    "one huge function": huge_function,
    "branches in a loop": branches,
    "dense call graph": dense_calls,
    "deep inheritance": deep_inheritance,
}
