"""The last names of the decorators that let a request into a function."""

ENTRY_DECORATORS = {
    "route": frozenset({"get", "post", "put", "patch", "delete", "route", "api_route", "websocket", "api_view"}),
    "command": frozenset({"command", "group"}),
    "task": frozenset({"shared_task", "task", "actor", "periodic_task", "scheduled_job", "flow"}),
    "handler": frozenset({"on_message", "message_handler", "event", "on", "message", "tool", "callback", "entrypoint"}),
}
