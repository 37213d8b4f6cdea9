"""Whether a helper keeps the conversation, so that calling it again with the same arguments is a new step."""

import ast

from loopfuse.analyse.reach import Link, Reach
from loopfuse.analyse.syntax import arguments, last_name, variable, variables


def keeps_a_transcript(reach: Reach, link: Link) -> bool:
    """Whether a function on the way to the model adds to a list that it sends, and that outlives its call."""
    for step in reach.way_down(link)[1:]:
        contents = step.scope.contents
        sent = {name for given in arguments(step.call) for name, _ in variables(given)}
        growing = (call.func for call in contents.calls if last_name(call.func) in ("append", "extend"))
        grown = {variable(each.value) for each in growing if isinstance(each, ast.Attribute)}
        for name in sent & grown:
            bindings = contents.bindings.get(name.partition(".")[0], ())
            if all(each.how in ("parameter", "update") for each in bindings):
                return True
    return False
