"""The words that programmers use for limits, counters and flags.

Words never make a finding. They tell a limit's unit, and they hold a finding back where a test that the analysis
cannot follow may well be a limit.
"""

from loopfuse.catalog import names

LIMIT = names("max maximum limit limits timeout deadline budget cap quota ttl patience")
COUNTER = names(
    """step steps turn turns iter iters iteration iterations attempt attempts count counter retry retries tries round
    rounds depth level cost spent spend elapsed remaining left calls loops failures errors"""
)
EXHAUSTED = names("exceeded exceeds exceed exhausted expired remaining timed reached afford")
# Caps on one request or reply, which are no limit on the loop.
ONE_REQUEST = names(
    "context window length len size chars bytes width output completion concurrent workers delay backoff"
)
STOP_FLAG = names(
    """stop started stopped stopping cancel cancelled canceled interrupt interrupted abort aborted shutdown
    running run active alive kill killed quit exit exiting disconnected connected closed pause paused terminate
    terminated enabled"""
)
# Calls that take the next piece of work from outside, and the variables of paging.
FETCH = names(
    """next read readline pop lpop rpop fetch fetchone fetchmany claim poll dequeue take pending unread updates islice
    inbox mailbox queue drain capture acquire lease unprocessed receive recv assigned"""
)
PAGING = names("page cursor more offset batch chunk")
WORK = names("task tasks job jobs event events request requests work item items ticket tickets email emails updates")
STATUS = names("status state done ready complete completed finished succeeded pending progress processing ended")
SETTINGS = names("kwargs kw config cfg conf settings options opts params args environ env configurable")
COMMAND_LINE = names("args opts opt options flags arguments")

SECONDS = names(
    "time timeout deadline elapsed seconds secs second duration delay wait waited slept sleep minutes backoff"
)
TOKENS = names("token tokens")
MONEY = names("cost usd dollars spend spent price")

# They tell a reply that is asked for again because it would not do from one that is acted on.
CHECKING = names("valid validate invalid parse parsed json loads match error errors status retry retries none choices")
ACTING = names("tool tools function action actions step execute observation done finish finished final append")
FAILURE = names(
    "error exception failure failed fail limit limited timeout retry retryable invalid overloaded unavailable busy"
)
# Helpers through which a loop's limit is commonly kept.
BOOKKEEPING = (
    LIMIT
    | EXHAUSTED
    | names(
        """check enforce record track increment count tick charge consume spend usage done finished should input
    ask confirm approve reset advance step stats"""
    )
)
USAGE = names("usage usage_metadata token_usage total_tokens response_cost")
VISITED = names("visited seen tried attempted")
TOOL_ARGUMENTS = names("tools tool_choice functions function_call")
ENFORCES = names("check enforce consume charge spend tick raise")
ENDS = names("terminate abort raise fail exit stop halt finish die")
# Calls that say whether there is another way to try, of which there are only so many.
RECOVERS = names("switch fallback failover rotate")
LINKS = names("children child parent next subtasks")
TRANSCRIPT = names("messages msgs history conversation chat transcript memory state context")
