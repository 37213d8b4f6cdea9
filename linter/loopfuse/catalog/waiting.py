"""Calls that wait for outside work, sleep, read the clock or set a deadline."""

from loopfuse.catalog import names

PERSON = (
    r"^(builtins\.input|getpass\.getpass|sys\.stdin\.(buffer\.)?read\w*|(click|typer)\.(prompt|confirm|getchar|pause)|"
    r"rich\..*\.(ask|input)|prompt_toolkit\..*(prompt|run)(_async)?|questionary\..*ask\w*|(InquirerPy|inquirer)\..*|"
    r"aioconsole\.ainput|msvcrt\.getw?ch|keyboard\.(wait|read_\w+)|readchar\.\w+|langgraph\.types\.interrupt|"
    r"speech_recognition\..*\.listen|sounddevice\.(wait|rec)|pyaudio\..*\.read|streamlit\.chat_input)$"
)
QUEUE = r"^(queue|asyncio|multiprocessing|janus)\.[\w.]*Queue\(\)\.(\w+\.)?get$"
# What a method waits for, by its name, on an object that cannot be traced or belongs to a library.
WAITING_METHODS = {
    "a socket": r"^(a?recv\w*|a?receive(_\w+)?|accept|readline|readuntil|readexactly|listen|get_updates|getUpdates)$",
    "a queue": r"^(b[lr]pop\w*|bzpop\w+|blmove|xread\w*|get_message|basic_get|consume|dequeue|getone|getmany)$",
    "a person": r"^(a?input|raw_input|prompt_async)$",
    "a schedule": r"^run_pending$",
}
SIGNALS = names("event condition cond cv signal wake wakeup notify ready")
CONSOLES = frozenset({"console", "io", "ui", "cli", "terminal", "user", "builtins", "st"})
QUEUE_NOUNS = frozenset({"queue", "q", "inbox", "mailbox", "channel", "consumer"})
# The project's own helpers that are named for waiting, whose bodies are often a user interface's callbacks.
WAITING_HELPERS = (
    r"^(?!.*_(last|latest|first|previous|recent|current)_)"  # those look in a history
    r"_*(a?(get|read|ask|prompt|request|wait_for|await)_(\w+_)?(user|human)(_(input|message|response|prompt|query|"
    r"feedback|reply))?|(get|read|wait_for|prompt_for)_(\w+_)?input(_async)?|wait_for_\w*(message|event|task|work|"
    r"request|job|wake\w*|speech|key\w*)s?|listen(_for_\w+)?|prompt_for_\w+|ask_(for_)?(review|feedback)|wait_for_\w*(approval|confirmation)|"
    r"(call_)?(user|human)_(input|response|feedback|reply)_(function|func|fn|callback)|"
    r"take_?[cC]ommand|record_audio)$"
)
ENDLESS_SOURCES = names(
    """stdin websocket ws socket consumer subscription pubsub listen iter_text iter_json iter_bytes watch queue"""
)

SLEEP = r"^(time|asyncio|anyio|trio|gevent|eventlet)\.sleep$"
CLOCKS = names("time monotonic perf_counter now utcnow time_ns monotonic_ns current_time default_timer")
TIMEOUT_SCOPES = r"^(asyncio\.timeout(_at)?|async_timeout\.timeout|(anyio|trio)\.(fail|move_on)_after|stopit\.\w+)$"
TIMEOUT_DECORATORS = r"^(timeout_decorator\.timeout|func_timeout\.func_set_timeout|wrapt_timeout_decorator\.timeout)$"
ENDLESS_ITERATORS = frozenset({"itertools.count", "itertools.cycle", "itertools.repeat"})

# Calls that run the function given to them with the arguments that follow it, and that function's position.
RUNNERS = {
    "partial": 0,
    "submit": 0,
    "to_thread": 0,
    "run_sync": 0,
    "run_in_threadpool": 0,
    "start_soon": 0,
    "add_task": 0,
    "run_in_executor": 1,
}
