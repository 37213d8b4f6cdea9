"""Facts about Python and its standard library that inference relies on."""

from loopfuse.catalog import names

_ALL, _FIRST, _LAST = slice(None), slice(0, 1), slice(-1, None)
DICTS = ("dict", "frozendict")

# For generic types, by lower-case name: which of their arguments is the value's type, or its elements'.
WRAPPER_TYPES = {
    **dict.fromkeys(("optional", "union"), _ALL),
    **dict.fromkeys(("annotated", "classvar", "final", "awaitable", "required", "notrequired"), _FIRST),
    **dict.fromkeys(("serializeasany", "skipvalidation", "instanceof"), _FIRST),
    "coroutine": _LAST,
}
COLLECTION_TYPES = {
    **dict.fromkeys(("list", "set", "frozenset", "sequence", "deque", "iterable", "iterator", "generator"), _FIRST),
    **dict.fromkeys(("asynciterable", "asynciterator", "asyncgenerator", "mutablesequence"), _FIRST),
    **dict.fromkeys((*DICTS, "mapping", "mutablemapping", "defaultdict", "ordereddict"), _LAST),
    "tuple": _ALL,
}
# The methods, or their decorators, that complete a record after its fields are set.
AFTER_INIT = names("__post_init__ __attrs_post_init__ model_post_init model_validator")
COPIES_WITH = names("replace _replace evolve model_copy copy")  # they give a record with some fields changed
SHARED_STATE = ("session_state", "state")  # the namespaces in which Streamlit and Starlette keep a program's objects
PICKS_ONE = ("builtins.next", "random.choice")
PROPERTIES = frozenset({"property", "cached_property", "computed_field"})
# Calls whose result stands for one of their arguments, and its position.
PASS_THROUGH = {"functools.partial": 0, "copy.copy": 0, "copy.deepcopy": 0, "typing.cast": 1, "asyncio.run": 0}
IMPORTERS = ("importlib.import_module", "builtins.__import__")
SAME_COLLECTION = frozenset(
    [f"builtins.{name}" for name in ("list", "tuple", "set", "sorted", "reversed", "enumerate", "zip", "iter")]
    + ["itertools.cycle", "itertools.chain", "collections.deque", "tqdm.tqdm"]
)

# Methods of the built-in types and of everyday library objects: their names say nothing about an untraced object.
COMMON_METHODS = frozenset(name for kind in (str, list, dict, set, bytes) for name in dir(kind)) | names(
    """read write close open flush put wait set is_set acquire release cancel result done start stop info debug
    warning error exception log print json match search sub group exists load loads dump dumps save reset emit
    connect sleep to_dict model_dump dict name"""
)
# Names that unrelated classes share, which count only when the object is named like the class.
GENERIC_METHODS = names(
    """run arun call execute invoke process handle send post request create parse apply query stream step next
    check validate render build setup initialize fetch submit evaluate forward delete list"""
)

# Handlers for these do not see a failed model call.
NOT_FAILURES = names(
    """KeyboardInterrupt EOFError SystemExit GeneratorExit CancelledError StopIteration StopAsyncIteration
    ImportError ModuleNotFoundError FileNotFoundError Empty QueueEmpty WebSocketDisconnect ConnectionClosed
    Abort Exit"""
)
EXITS = frozenset({"sys.exit", "os._exit", "builtins.exit", "builtins.quit", "os.abort", "streamlit.stop"})
GROWS = names("append appendleft add insert put put_nowait heappush push")
MAY_GROW = names("extend extendleft update")
SHRINKS = names("pop popleft popitem remove discard get_nowait heappop")
HUGE = {"sys.maxsize": 2**63 - 1, "math.inf": float("inf"), "numpy.inf": float("inf"), "sys.float_info.max": 1e308}
# Calls that neither wait nor change anything that a limit reads, so the flow analysis passes over them.
PARSERS = names("int float loads index eval literal_eval")
PLAIN_CALLS = PARSERS | names(
    """print len str repr isinstance getattr hasattr min max sum any all list dict set tuple sorted range enumerate
    zip type format join strip lstrip rstrip lower upper split startswith endswith replace items keys values
    dumps debug info warning warn error exception round abs super bool time monotonic perf_counter now as_completed"""
)
# Calls that raise where they have no result.
NEVER_NONE = PARSERS | names("create completion acompletion generate_content json strip model_validate_json")
# Library types that a model and much else can have.
OPEN_TYPES = ("Runnable()", "RunnableSerializable()", "RunnableSequence()")
# The starts of the annotations that do not say what an object does.
VAGUE_TYPES = ("typing", "collections.abc", "builtins.object", "builtins.type", "builtins.callable", "types.ModuleType")
