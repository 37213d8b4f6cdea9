"""What a type annotation says of an object, and where it says too little."""

import ast
import re
from typing import TYPE_CHECKING

from loopfuse.analyse.contents import Binding
from loopfuse.analyse.objects import Class, Collection, External, Instance, Objects, merged
from loopfuse.analyse.scopes import Scope
from loopfuse.analyse.syntax import last_name, words
from loopfuse.catalog.python import (
    COLLECTION_TYPES,
    OPEN_TYPES,
    VAGUE_TYPES,
    WRAPPER_TYPES,
)

if TYPE_CHECKING:
    from loopfuse.analyse.inference import Inference

SAYS_LESS = re.compile(r"Callable|^[tT]uple\s*\[(.*,)?\s*Any\s*[],]")  # than the code that it describes


def parsed(annotation: str) -> ast.expr:
    """A tree of its own each time, since what is inferred of a node is remembered whatever its scope."""
    try:
        return ast.parse(f"({annotation})", mode="eval").body if annotation else ast.Constant(None)
    except SyntaxError, ValueError:
        return ast.Constant(None)


def annotated(inference: Inference, node: ast.expr, scope: Scope) -> Objects:
    """The objects that a type annotation promises."""
    match node:
        case ast.Constant(value=str(text)):
            return annotated(inference, parsed(text), scope)
        case ast.BinOp():
            return merged([annotated(inference, node.left, scope), annotated(inference, node.right, scope)])
        case ast.Subscript():
            kind = last_name(node.value).lower()
            parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            if kind in WRAPPER_TYPES:
                return merged(annotated(inference, part, scope) for part in parts[WRAPPER_TYPES[kind]])
            if kind in COLLECTION_TYPES:
                typed = merged(annotated(inference, part, scope) for part in parts[COLLECTION_TYPES[kind]])
                return (Collection(typed=typed),)
            return inference.infer(parts[0], scope) if kind == "type" else annotated(inference, node.value, scope)
        case ast.Name() | ast.Attribute():
            if last_name(node).lower() in COLLECTION_TYPES and not inference.infer(node, scope)[1:]:
                return (Collection(),)
            return instances(inference.infer(node, scope))
    return ()


def instances(types: Objects) -> Objects:
    return merged(
        [Instance(found.scope)] if isinstance(found, Class) else [External(found.path + "()")]
        for found in types
        if isinstance(found, Class) or (isinstance(found, External) and not found.path.startswith(VAGUE_TYPES))
    )


def is_open(declared: Objects) -> bool:
    """Whether an annotation is a protocol or the like, which a library's object or a function may satisfy."""
    return any(
        "Protocol" in map(last_name, getattr(each.scope.header, "bases", ()))
        if type(each) is Instance
        else type(each) is External and each.path.endswith(OPEN_TYPES)
        for each in declared
    )


def is_untyped_field(binding: Binding) -> bool:
    """Whether a class declares a field that may hold anything, or any function."""
    names = words(ast.unparse(binding.annotation)) if binding.scope.is_class and binding.annotation else frozenset()
    return bool(names & {"any", "callable", "object"})


def not_instances(found: Objects) -> Objects:
    """The project's classes that satisfy a protocol are found by their methods' names."""
    return tuple(each for each in found if type(each) is not Instance)
