"""The words that programmers use for limits, counters and flags.

Words never make a finding. They tell a limit's unit, and they hold a finding back where a test that the analysis
cannot follow may well be a limit.
"""


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


LIMIT = _set("max maximum limit limits timeout deadline budget cap quota ttl patience")
COUNTER = _set(
    """step steps turn turns iter iters iteration iterations attempt attempts count counter retry retries tries round
    rounds depth level cost spent spend elapsed remaining left calls loops failures errors"""
)
EXHAUSTED = _set("exceeded exceeds exceed exhausted expired remaining timed reached afford")
# Caps on one request or reply, which are no limit on the loop.
ONE_REQUEST = _set(
    "context window length len size chars bytes width output completion concurrent workers delay backoff"
)
STOP_FLAG = _set(
    """stop stopped stopping cancel cancelled canceled interrupt interrupted abort aborted shutdown running run active
    alive kill killed quit exit exiting disconnected connected closed pause paused terminate terminated enabled"""
)
# Calls that take the next piece of work from outside, and the variables of paging.
FETCH = _set(
    """next read readline pop lpop rpop fetch fetchone fetchmany claim poll dequeue take pending new unread updates page
    batch cursor more offset islice inbox mailbox queue drain capture acquire lease unprocessed receive recv assigned"""
)
WORK = _set("task tasks job jobs event events request requests work item items ticket tickets email emails updates")
STATUS = _set("status state done ready complete completed finished succeeded pending progress processing ended")
SETTINGS = _set("kwargs kw config cfg conf settings options opts params args environ env configurable")
COMMAND_LINE = _set("args opts opt options flags arguments")

SECONDS = _set(
    "time timeout deadline elapsed seconds secs second duration delay wait waited slept sleep minutes backoff"
)
TOKENS = _set("token tokens")
MONEY = _set("cost usd dollars spend spent price")

# They tell a reply that is asked for again because it would not do from one that is acted on.
CHECKING = _set("valid validate invalid parse parsed json loads match error errors status retry retries none choices")
ACTING = _set("tool tools function action actions step execute observation done finish finished final append")
FAILURE = _set(
    "error exception failure failed fail limit limited timeout retry retryable invalid overloaded unavailable busy"
)
# Helpers through which a loop's limit is commonly kept.
BOOKKEEPING = (
    LIMIT
    | EXHAUSTED
    | _set(
        """check enforce record track increment count tick charge consume spend usage done finished should input ask confirm
    approve reset advance"""
    )
)
