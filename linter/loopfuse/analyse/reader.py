"""Evaluates expressions in one scope to the constants that they can be."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

from loopfuse.analyse import options
from loopfuse.analyse.arguments import Caller
from loopfuse.analyse.contents import Binding
from loopfuse.analyse.folding import folded
from loopfuse.analyse.objects import Class, External, Function, Instance, Namespace
from loopfuse.analyse.order import Variable
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import (
    LOOPS,
    last_name,
    spelling,
    variable,
    variables,
    words,
)
from loopfuse.analyse.tracing import through_imports
from loopfuse.analyse.values import (
    ENDLESS,
    OPERATORS,
    SOMETHING,
    UNKNOWN,
    Vague,
    Value,
    Values,
    apply,
    truth,
    union,
)
from loopfuse.catalog import vocabulary
from loopfuse.catalog.python import HUGE
from loopfuse.index import questions
from loopfuse.index.trees import blocks
lazy from loopfuse.analyse.defaults import Defaults

Assumed = Mapping[str, Values]
_LONGEST_HELPER = 30  # statements
_CONVERSIONS: dict[str, Callable[..., Any]] = {"int": int, "float": float, "bool": bool, "min": min, "max": max}
_SECONDS_IN = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
_TYPES = {"int": int, "float": float, "str": str, "bool": bool}


class Reader:
    """Evaluates expressions in one scope, for all its callers or for one call."""

    def __init__(self, defaults: Defaults, scope: Scope, call: tuple[Caller, Reader] | None) -> None:
        self.defaults = defaults
        self.inference = defaults.inference
        self.scope = scope
        self.call = call
        self.given: Assumed = {}  # what one chain of callers puts in parameters and in their attributes
        self.nesting: int = call[1].nesting + 1 if call else 0

    def value(self, node: ast.expr, assumed: Assumed | None = None) -> Values:
        if isinstance(node, ast.Constant):
            return (Value(node.value, Expr(node, self.scope)),)
        if assumed:
            return assumed.get(variable(node) or "") or self._value(node, assumed)
        return self.defaults.once((self, node), lambda: self._value(node, {}))

    def _value(self, node: ast.expr, assumed: Assumed) -> Values:
        here = Expr(node, self.scope)
        match node:
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self.value(node) if assumed else self._folded(node, self._variable(node))
            case ast.UnaryOp(op=ast.Not()):
                answer = truth(self.value(node.operand, assumed))
                return UNKNOWN if answer is None else (Value(not answer, here),)
            case ast.UnaryOp() | ast.BinOp() if type(node.op) in OPERATORS:
                operands = [node.operand] if isinstance(node, ast.UnaryOp) else [node.left, node.right]
                found = apply(
                    OPERATORS[type(node.op)], *(self.value(o, assumed) or UNKNOWN for o in operands), written=here
                )
                return union(
                    v if v.is_known and not (type(v.constant) is str and len(v.constant) > 99) else SOMETHING[0]
                    for v in found
                )
            case ast.Compare():
                return self._comparison(node, assumed)
            case ast.BoolOp() | ast.IfExp():
                return self._choice(node, assumed)
            case ast.Call():
                return self._call(node, assumed)
            case ast.Await() | ast.NamedExpr():
                return self.value(node.value, assumed)
            case ast.Tuple(elts=parts) if parts and all(isinstance(part, ast.Constant) for part in parts):
                return (Value(tuple(getattr(part, "value", None) for part in parts), here),)
            case ast.Lambda():
                return SOMETHING
        return UNKNOWN

    def _comparison(self, node: ast.Compare, assumed: Assumed) -> Values:
        left = self.value(node.left, assumed)
        answers = []
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            listed = isinstance(operand, (ast.List, ast.Set))
            right = self.value(ast.Tuple(operand.elts) if listed else operand, assumed) if left != UNKNOWN else UNKNOWN  # type: ignore[attr-defined]
            if [value.constant for value in right] == [None]:
                left = tuple(Value(1) if value.constant is Vague.SOMETHING else value for value in left)
            known = all(value.is_known for value in (*left, *right))
            answers.append(truth(apply(OPERATORS[type(operator)], left, right)) if known else None)
            left = self.value(operand, assumed) if len(node.ops) > 1 else right
        if False in answers or None not in answers:
            return (Value(all(answers), Expr(node, self.scope)),)
        return UNKNOWN

    def _choice(self, node: ast.BoolOp | ast.IfExp, assumed: Assumed) -> Values:
        test = node.test if isinstance(node, ast.IfExp) else node.values[0]
        # Take the values of the tested variable one at a time, so that the branches agree with the test.
        for name, read in variables(test) if len(assumed) < 3 else ():
            if name not in assumed and len(values := self.value(read)) > 1:
                return union(*(self._choice(node, {**assumed, name: (value,)}) for value in values))
        if isinstance(node, ast.IfExp):
            answer = truth(self.value(test, assumed))
            branches = [node.body, node.orelse] if answer is None else [node.body if answer else node.orelse]
            found = union(*(self.value(branch, assumed) for branch in branches))
            return self.because_of(test, found, assumed) if answer is not None else self._unless_unset(test, found)
        found, goes_on = (), isinstance(node.op, ast.And)
        for operand in node.values[:-1]:
            values = self.value(operand, assumed)
            found = union(found, [value for value in values if truth((value,)) is not goes_on])
            if truth(values) is (not goes_on):
                return found
        last = self.value(node.values[-1], assumed)
        if goes_on and truth(last) is False:
            return last
        if not goes_on and truth(last):
            found = union(value if value.is_known else SOMETHING[0] for value in found)
        is_settled = goes_on or all(value.is_known for value in self.value(test, assumed))
        return union(found, last if is_settled else self._unless_unset(test, last))

    @staticmethod
    def _unless_unset(test: ast.expr, found: Values) -> Values:
        """Where nobody can tell whether a limit was given, the branch for 'no limit' is not evidence."""
        if not any(words(name) & vocabulary.LIMIT for name, _ in variables(test)):
            return found
        return union(UNKNOWN[0] if v.constant in (None, float("inf"), *HUGE.values()) else v for v in found)

    def because_of(self, test: ast.expr, found: Values, assumed: Assumed) -> Values:
        """Trace a 'no limit' written in a branch to the setting that chose the branch."""
        reasons = [value for _, read in variables(test) for value in self.value(read, assumed) if value.origin]
        if not reasons:
            return found
        blank = (None, float("inf"), *HUGE.values())
        return tuple(Value(v.constant, *reasons[0][1:]) if v.constant in blank else v for v in found)

    def _call(self, node: ast.Call, assumed: Assumed) -> Values:
        here, name = Expr(node, self.scope), last_name(node.func)
        if isinstance(node.func, ast.Name) and name in _CONVERSIONS and 0 < len(node.args) < 4:
            found = apply(_CONVERSIONS[name], *(self.value(given, assumed) for given in node.args), written=here)
            return union(v for v in found if name != "min" or v.constant != float("inf") or len(found) == 1)
        if name == "isinstance" and len(node.args) == 2:
            kinds = [_TYPES.get(last_name(kind)) for kind in getattr(node.args[1], "elts", node.args[1:])]
            subject = self.value(node.args[0], assumed) if all(kinds) else UNKNOWN
            return apply(lambda value: isinstance(value, tuple(filter(None, kinds))), subject)
        if name in ("lower", "strip") and isinstance(node.func, ast.Attribute) and not node.args:
            return apply(getattr(str, name), self.value(node.func.value, assumed), written=here)
        if name == "timedelta" and not node.args:
            parts = [self.value(given.value, assumed) for given in node.keywords]
            scales = [_SECONDS_IN.get(given.arg or "", 0) for given in node.keywords]
            return apply(
                lambda *amounts: sum(map(OPERATORS[ast.Mult], amounts, scales, strict=True)), *parts, written=here
            )
        if name == "limit" and len(node.args) == 2 and "loopfuse" in spelling(node.func):
            own, fallback = (self.value(given, assumed) for given in node.args)
            return apply(
                lambda given, other: given if 0 < (given or 0) < ENDLESS else other, own, fallback, written=here
            )
        if name == "len" and len(node.args) == 1:
            return UNKNOWN
        if found := options.looked_up(self, node):
            return found
        callees = self.inference.infer(node.func, self.scope)
        if len(callees) == 1 and isinstance(callee := callees[0], Function) and self.nesting < 3:
            function = callee.scope
            if function.is_at_most(_LONGEST_HELPER) and not function.contents.yields:
                return Reader(self.defaults, function, (Caller(node, self.scope, callee.bound), self)).result()
        return UNKNOWN

    def result(self) -> Values:
        """What the function returns."""
        return UNKNOWN if self.scope.is_abstract else union(self._returns(self.scope.body)[0]) or UNKNOWN

    def _returns(self, block: list[ast.stmt]) -> tuple[list[Value], bool]:
        found: list[Value] = []
        for statement in block:
            if isinstance(statement, (ast.Return, ast.Raise)):
                given = getattr(statement, "value", None)
                return [*found, *(self.value(given) if given else UNKNOWN * isinstance(statement, ast.Return))], True
            if isinstance(statement, ast.If):
                answer = truth(self.value(statement.test))
                taken = [b for b, when in ((statement.body, True), (statement.orelse, False)) if answer in (None, when)]
                results = [self._returns(branch) for branch in taken]
                found += [value for values, _ in results for value in values]
                if all(ends for _, ends in results):
                    return found, True
            elif not isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                results = [self._returns(inner) for inner in blocks(statement)]
                found += [value for values, _ in results for value in values]
                # The body and every handler return.
                if not isinstance(statement, (*LOOPS, ast.Match)) and all(ends for _, ends in results[:-2]):
                    return found, True
        return [*found, *UNKNOWN * (block is self.scope.body)], False

    def _variable(self, node: ast.Name | ast.Attribute | ast.Subscript) -> Values:
        name = variable(node)
        if name and self._stores(name):
            return self._before(node, name, self._on_entry(name, node))
        return self._from_outside(node)

    def _folded(self, node: ast.expr, found: Values) -> Values:
        """A limit that is worked out from a module's constants in a way that this reader does not follow."""
        is_unpacked = isinstance(node, ast.Name) and node.id.isupper()
        if not (is_unpacked or isinstance(node, ast.Subscript) or last_name(node) == "value"):
            return found
        if found != UNKNOWN or not words(ast.unparse(node)) & vocabulary.LIMIT:
            return found
        bindings = through_imports(
            self.inference, self.inference.codebase.lookup(spelling(node).partition(".")[0], self.scope)
        )
        is_constant = len(bindings) == 1 and bindings[0].scope.parent is None and bindings[0].how != "import"
        return (folded(node, bindings[0].scope) if is_constant else ()) or found

    def _from_outside(self, node: ast.expr) -> Values:
        defaults, inference = self.defaults, self.inference
        if self.given and (given := self.given.get(variable(node) or "")):
            return given
        if isinstance(node, ast.Name):
            bindings = inference.codebase.lookup(node.id, self.scope)
            if any(
                node.id in inner.contents.outer_names
                for b in bindings
                if b.scope.is_function
                for inner in b.scope.inward()
            ):
                return UNKNOWN
            return self._placed(defaults.final(bindings, node.id), node)
        if isinstance(node, ast.Subscript):
            return options.item(self, node.value, getattr(node.slice, "value", None)) or UNKNOWN
        assert isinstance(node, ast.Attribute)
        found = []
        for owner in inference.infer(node.value, self.scope):
            if isinstance(owner, Namespace) and owner.module:
                found.append(defaults.final(inference.codebase.global_bindings(owner.module, node.attr), node.attr))
            elif isinstance(owner, (Class, Instance)):
                found.append(defaults.member(owner, node.attr))
            elif isinstance(owner, External) and f"{owner.path}.{node.attr}" in HUGE:
                found.append((Value(HUGE[f"{owner.path}.{node.attr}"]),))
        return self._placed(union(*found) or options.argparse_default(self, node) or UNKNOWN, node)

    def _placed(self, values: Values, node: ast.expr) -> Values:
        return tuple(v if v.origin or not v.is_known else v._replace(origin=Expr(node, self.scope)) for v in values)

    def _variable_named(self, name: str) -> Variable:
        return Variable(name, self._stores(name), self.value)

    def _stores(self, name: str) -> list[Binding]:
        contents = self.scope.contents
        if "." not in name:
            return contents.bindings.get(name, []) if name not in contents.outer_names else []
        return [b for b in contents.attributes.get(name.rpartition(".")[2], ()) if variable(b.target) == name]

    def _on_entry(self, name: str, node: ast.expr | None = None) -> Values:
        if "." in name:
            return self._from_outside(node) if node and self.scope.name != "__init__" else ()
        binding = self._stores(name)[0]
        if any(name in inner.contents.outer_names for inner in self._closures(name)):
            return UNKNOWN
        if binding.how != "parameter":
            return ()
        if name in self.given:
            return self.given[name]
        if not self.call:
            return self.defaults.parameter(binding)
        caller, reader = self.call
        given = caller.argument(self.scope, name)
        return reader.value(given) if given else self.defaults.written_default(binding)

    def _closures(self, name: str) -> list[Scope]:
        if not self.scope.is_function or not self.scope.module.ask(questions.has_word, "nonlocal"):
            return []
        return list(self.scope.inward())[1:]

    def at_end(self, name: str, initial: Values | None = None) -> Values:
        def compute() -> Values:
            if name in self.scope.contents.outer_names or not self._stores(name):
                return UNKNOWN
            entry = self._on_entry(name) if initial is None else initial
            body = [each for each in self.scope.body_for(name) if not isinstance(each, ast.Return)]
            return self._variable_named(name).through(body, entry, None) or entry or UNKNOWN

        return self.defaults.once((self, name), compute)

    def before(self, statement: ast.stmt, node: ast.expr) -> Values:
        """The value of a variable just before a statement, such as a counter's before its loop."""
        name = variable(node)
        if not name or not self._stores(name):
            return self.value(node)
        body = self.scope.body_for(name, statement)
        return self._variable_named(name).through(body, self._on_entry(name, node), statement) or UNKNOWN

    def _before(self, node: ast.expr, name: str, entry: Values) -> Values:
        stores = self._stores(name)
        if len(stores) == 1 and stores[0].how == "parameter" and len(entry) < 2:
            return entry
        found = self._variable_named(name).through(self.scope.body_for(name, node), entry, node) or UNKNOWN
        changes_elsewhere = "." in name or (entry == UNKNOWN and stores[0].how != "parameter")
        if self.scope.parent is None:
            changes_elsewhere = len(self.inference.codebase.lookup(name, self.scope)) > len(stores)
        flag = any(isinstance(value.constant, bool) or value.constant == 0 for value in found)
        return union(found, UNKNOWN) if changes_elsewhere and flag else found
