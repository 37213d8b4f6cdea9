"""Changes to a call's arguments that keep its layout and its comments."""

from collections.abc import Sequence
from typing import Any

import libcst as cst

from loopfuse.fix.changes import ExpressionChange
from loopfuse.fix.unfixable import Unfixable

_NO_SPACE = cst.SimpleWhitespace("")
_EQUALS = cst.AssignEqual(_NO_SPACE, _NO_SPACE)
_ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.List, cst.Tuple, cst.Dict, cst.ListComp, cst.DictComp)


def change_expression(node: cst.BaseExpression, change: ExpressionChange) -> cst.BaseExpression:
    if change.action == "spread":
        return _spread(cst.ensure_type(node, cst.Call), change.key)
    new = None if change.code is None else cst.parse_expression(change.code)
    if change.action == "replace" and new:
        return new.with_changes(lpar=node.lpar, rpar=node.rpar) if node.lpar else new
    if change.action == "append":
        chained = cst.parse_expression(f"_.{change.code}")
        return _on_receiver(chained, node)
    call = _explicit(node) if isinstance(node, cst.Call) else cst.Call(node)
    if change.action == "route" and new:
        comma = _separator(call.args, call.whitespace_before_args)
        arguments = [cst.Arg(call.func, comma=comma if call.args else cst.MaybeSentinel.DEFAULT), *call.args]
        return call.with_changes(func=cst.Attribute(new, cst.Name("run")), args=arguments)
    present = next((arg for arg in call.args if arg.keyword and arg.keyword.value == change.keyword), None)
    if new is None:
        return _without(call, present) if present else call
    if change.action == "item":
        new = _with_item(present.value if present else cst.Name("None"), change.key, new)
    if present:
        return call.with_changes(args=[arg.with_changes(value=new) if arg is present else arg for arg in call.args])
    argument = cst.Arg(new, cst.Name(change.keyword), _EQUALS)
    if spread := next((arg for arg in call.args if arg.star == "**"), None):
        return _with_default(call, spread, change.keyword, new)
    last = call.args[-1] if call.args else None
    if last and not isinstance(last.comma, cst.Comma) and _breaks_line(last.whitespace_after_arg):
        # Without a trailing comma the line break, and any comment before it, hang on the last argument.
        comma = cst.Comma(whitespace_after=last.whitespace_after_arg)
        closed = [*call.args[:-1], last.with_changes(comma=comma, whitespace_after_arg=_NO_SPACE)]
        *others, added = inserted(closed, len(closed), argument, call.whitespace_before_args)
        added = added.with_changes(comma=cst.MaybeSentinel.DEFAULT, whitespace_after_arg=added.comma.whitespace_after)
        return call.with_changes(args=[*others, added])
    return call.with_changes(args=inserted(call.args, len(call.args), argument, call.whitespace_before_args))


def _spread(call: cst.Call, indent: str) -> cst.Call:
    def comma(margin: str) -> cst.Comma:
        return cst.Comma(
            whitespace_after=cst.ParenthesizedWhitespace(indent=True, last_line=cst.SimpleWhitespace(margin))
        )

    margins = [indent] * (len(call.args) - 1) + [""]
    arguments = [arg.with_changes(comma=comma(margin)) for arg, margin in zip(call.args, margins, strict=True)]
    return call.with_changes(args=arguments, whitespace_before_args=comma(indent).whitespace_after)


def _on_receiver(chained: cst.BaseExpression, receiver: cst.BaseExpression) -> cst.BaseExpression:
    if isinstance(chained, cst.Call):
        return chained.with_changes(func=_on_receiver(chained.func, receiver))
    if isinstance(chained, cst.Attribute):
        return chained.with_changes(value=_on_receiver(chained.value, receiver))
    return receiver


def _explicit(call: cst.Call) -> cst.Call:
    """`f(x for x in y)` needs its own brackets before it can have a second argument."""
    if len(call.args) == 1 and isinstance(call.args[0].value, cst.GeneratorExp):
        return call.with_changes(args=[call.args[0].with_changes(value=_atom(call.args[0].value))])
    return call


def _atom(node: cst.BaseExpression) -> cst.BaseExpression:
    if node.lpar or isinstance(node, _ATOMS):
        return node
    return node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def _with_default(call: cst.Call, spread: cst.Arg, keyword: str, value: cst.BaseExpression) -> cst.Call:
    """`**options` may hold the keyword too. Then it wins, where a second keyword would be a TypeError."""
    if sum(arg.star == "**" for arg in call.args) > 1:
        raise Unfixable(f"`{keyword}` may already be in one of the call's `**` arguments")
    merged = cst.Dict(
        [cst.DictElement(cst.SimpleString(f'"{keyword}"'), value), cst.StarredDictElement(_atom(spread.value))]
    )
    return call.with_changes(args=[arg.with_changes(value=merged) if arg is spread else arg for arg in call.args])


def _without(call: cst.Call, argument: cst.Arg) -> cst.Call:
    kept = [arg for arg in call.args if arg is not argument]
    if not kept:
        return call.with_changes(args=[], whitespace_before_args=_NO_SPACE)
    if argument is call.args[-1]:
        kept[-1] = kept[-1].with_changes(comma=argument.comma, whitespace_after_arg=argument.whitespace_after_arg)
    return call.with_changes(args=kept)


def _with_item(holder: cst.BaseExpression, key: str, value: cst.BaseExpression) -> cst.BaseExpression:
    absent = isinstance(holder, cst.Name) and holder.value == "None"
    if not key:
        element: cst.BaseElement = cst.Element(value)
        if isinstance(holder, cst.List):
            elements = inserted(holder.elements, len(holder.elements), element, holder.lbracket.whitespace_after)
            return holder.with_changes(elements=elements)
        return cst.List([element] if absent else [cst.StarredElement(_or_empty(holder, "[]")), element])
    entry: cst.BaseDictElement = cst.DictElement(cst.SimpleString(f'"{key}"'), value)
    if not isinstance(holder, cst.Dict):  # a value that the mapping already has is the author's, and wins
        return cst.Dict([entry] if absent else [entry, cst.StarredDictElement(_or_empty(holder, "{}"))])
    for old in holder.elements:
        if isinstance(old, cst.DictElement) and getattr(old.key, "evaluated_value", None) == key:
            return holder.with_changes(
                elements=[e.with_changes(value=value) if e is old else e for e in holder.elements]
            )
    spread = any(isinstance(old, cst.StarredDictElement) for old in holder.elements)
    index = 0 if spread else len(holder.elements)
    return holder.with_changes(elements=inserted(holder.elements, index, entry, holder.lbrace.whitespace_after))


def _or_empty(holder: cst.BaseExpression, empty: str) -> cst.BaseExpression:
    """Libraries take `None` for no items, which cannot be unpacked."""
    if isinstance(holder, cst.Tuple | cst.ListComp | cst.DictComp | cst.StarredDictComp):
        return holder
    return _atom(cst.BooleanOperation(_atom(holder), cst.Or(), cst.parse_expression(empty)))


def _breaks_line(whitespace: cst.BaseParenthesizableWhitespace) -> bool:
    return isinstance(whitespace, cst.ParenthesizedWhitespace)


def _separator(items: Sequence[Any], opening: cst.BaseParenthesizableWhitespace) -> cst.Comma:
    """A comma like the last between the items, without its comments: on to a new line, if that is their layout."""
    gap = items[-2].comma.whitespace_after if len(items) > 1 and isinstance(items[-2].comma, cst.Comma) else opening
    if isinstance(gap, cst.ParenthesizedWhitespace):
        return cst.Comma(whitespace_after=gap.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[]))
    return cst.Comma(whitespace_after=cst.SimpleWhitespace(" "))


def inserted(
    items: Sequence[Any], index: int, new: cst.CSTNode, opening: cst.BaseParenthesizableWhitespace
) -> list[Any]:
    """The items with one more, laid out like the others. `opening` is the whitespace after the opening bracket."""
    if not items:
        return [new]
    separator = _separator(items, opening)
    if index < len(items):
        return [*items[:index], new.with_changes(comma=separator), *items[index:]]
    last = items[-1]
    closing = last.comma
    gap = closing.whitespace_after if isinstance(closing, cst.Comma) else None
    if isinstance(gap, cst.ParenthesizedWhitespace) and (gap.first_line.comment or gap.empty_lines):
        # The comments stay with the item that they describe.
        following = separator.whitespace_after if _breaks_line(separator.whitespace_after) else opening
        margin = following if isinstance(following, cst.ParenthesizedWhitespace) else gap
        separator = cst.Comma(whitespace_after=gap.with_changes(indent=margin.indent, last_line=margin.last_line))
        closing = cst.Comma(whitespace_after=gap.with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[]))
    return [*items[:-1], last.with_changes(comma=separator), new.with_changes(comma=closing)]
