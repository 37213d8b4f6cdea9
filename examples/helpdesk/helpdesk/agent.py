from helpdesk.llm import ask
from helpdesk.orders import TOOLS, run_tool


def answer(question):
    messages = [{"role": "user", "content": question}]
    while True:
        reply = ask(messages, tools=TOOLS)
        if not reply.tool_calls:
            return reply.content
        messages.append(reply)
        messages.extend(run_tool(call) for call in reply.tool_calls)
