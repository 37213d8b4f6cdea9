import json

ORDERS = {"1001": "shipped", "1002": "waiting for stock"}

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "order_status",
            "description": "Look up an order by its number.",
            "parameters": {"type": "object", "properties": {"number": {"type": "string"}}, "required": ["number"]},
        },
    }
]


def run_tool(call):
    number = json.loads(call.function.arguments).get("number")
    return {"role": "tool", "tool_call_id": call.id, "content": ORDERS.get(number, "no such order")}
