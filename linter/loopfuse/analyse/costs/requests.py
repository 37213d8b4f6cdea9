"""What one call into a library costs: its model, the requests that it makes, and the SDK's own retries."""

import ast
import re
from collections.abc import Iterable
from functools import cache

from loopfuse.analyse.costs import parts
from loopfuse.analyse.costs.loops import Loops
from loopfuse.analyse.effects import Request
from loopfuse.analyse.reader import Reader
from loopfuse.analyse.scopes import Expr, Scope
from loopfuse.analyse.syntax import arguments, keyword, last_name, source, spelling, variable
from loopfuse.analyse.tools import Tools
from loopfuse.analyse.tracing import assigned
from loopfuse.analyse.values import number
from loopfuse.catalog import attempts
from loopfuse.catalog.attempts import Attempts
from loopfuse.index import questions
from loopfuse.model.costs import Part

_MOST_HOPS = 8
_MOST_INGREDIENTS = 80


@cache
def _sdk(path: str) -> Attempts | None:
    return next((each for each in attempts.SDK_ATTEMPTS if re.match(each.path, path)), None)


class Requests:
    def __init__(self, tools: Tools, loops: Loops) -> None:
        self.tools, self.loops = tools, loops
        self._ingredients: dict[ast.expr, list[Expr]] = {}
        self._most_retries: dict[str, list[float | None]] = {}

    def once(self, request: Request, function: ast.expr, call: ast.Call, reader: Reader) -> Part | None:
        """One model call, with its retries. `function` is what `call` calls, or is handed."""
        scope = reader.scope
        made = [Expr(call, scope), *self.ingredients(function, scope)]
        models = self._models(made, reader) if request.paid else []
        body = parts.request(spelling(function) or source(function, 40), scope.place(call), models)
        paths = dict.fromkeys([request.path, *self._other_clients(function, scope)])
        counts = [self._attempts(path, made, models) for path in paths]
        count = None if None in counts else max(filter(None, counts))
        what = "attempts by the SDK" if count else "attempts by the library, whose retries are not known"
        return parts.repeated(self.loops.factor("attempts", count, "sdk_attempts", what, scope.place(call)), body)

    def plain(self, request: Request, function: ast.expr, call: ast.Call, reader: Reader) -> Part | None:
        """A call that is no framework's run, but may still stand for several."""
        scope, place = reader.scope, reader.scope.place(call)
        body = self.once(request, function, call, reader)
        if request.path.startswith("instructor") or keyword(call, "response_model"):
            given = keyword(call, "max_retries")
            retries = number(reader.value(given)) if given else attempts.REASKS
            count = None if retries is None else max(int(retries), 0) + 1
            body = parts.repeated(
                self.loops.factor("size", count, "tries", "tries for a valid reply", place, True), body
            )
        if (stages := self._stages(Expr(getattr(function, "value", function), scope), _MOST_HOPS)) > 1:
            body = parts.repeated(self.loops.factor("limit", stages, "", "models in the chain", place), body)
        if re.search(attempts.BATCH_JOBS, request.path):
            body = parts.repeated(self.loops.factor("size", None, "len(batch)", "requests in the batch", place), body)
        return body

    def ingredients(self, function: ast.expr, scope: Scope) -> list[Expr]:
        """The calls that go into the object whose method this is: its constructor, its model's, and their client's."""
        if function not in self._ingredients:
            found: dict[Expr, None] = {}
            pending = [Expr(function, scope)]
            for _ in range(_MOST_HOPS):
                pending = [each for each in dict.fromkeys(self._sources(pending)) if each not in found]
                found.update(dict.fromkeys(pending[:_MOST_INGREDIENTS]))
            self._ingredients[function] = [each for each in found if isinstance(each.node, ast.Call)]
        return self._ingredients[function]

    def _sources(self, expressions: list[Expr]) -> Iterable[Expr]:
        inference = self.tools.inference
        for node, scope in expressions[:_MOST_INGREDIENTS]:
            receiver = scope.receiver or ""
            inner: list[ast.expr] = []
            if isinstance(node, (ast.Name, ast.Attribute)):
                yield from filter(None, (getattr(each, "made", None) for each in inference.infer(node, scope)))
                if variable(node) != receiver:
                    yield from assigned(inference, node, scope)
                inner = [node.value] if isinstance(node, ast.Attribute) and variable(node.value) != receiver else []
            elif isinstance(node, ast.Call):
                callees = inference.callees(node, scope)
                for each in callees.functions[:4]:
                    yield from (Expr(value, each.scope) for value in each.scope.contents.returns)
                inner = [getattr(node.func, "value", node.func), *arguments(node)] if callees.externals else []
            elif isinstance(node, (ast.BinOp, ast.BoolOp, ast.IfExp, ast.List, ast.Tuple, ast.Await)):
                inner = [each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
            yield from (Expr(each, scope) for each in inner if not isinstance(each, (ast.Constant, ast.JoinedStr)))

    def _other_clients(self, function: ast.expr, scope: Scope) -> list[str]:
        """The same call may be made on the client of any of several libraries."""
        found = self.tools.inference.called(function, scope).externals
        return [each.path for each in found if self.tools.effects.is_callable_model((each,))]

    def _models(self, made: list[Expr], reader: Reader) -> list[str]:
        names: list[object] = []
        for call, scope in made:
            assert isinstance(call, ast.Call)
            for given in filter(None, (keyword(call, name) for name in attempts.MODEL_KEYWORDS)):
                values = reader.value(given) if scope is reader.scope else self.tools.defaults.of(given, scope)
                names += [value.constant for value in values if isinstance(value.constant, str) and value.constant]
            if names and call is made[0].node:
                break
        if not names:
            strings = self.tools.effects.strings(made[:8], hops=3)
            names = [text for text in strings if len(text) < 80 and re.match(attempts.MODEL_NAME, text)]
        return [name for name in sorted(set(map(str, names))) or [""] if not re.match(attempts.LOCAL_MODEL, name)]

    def _attempts(self, path: str, made: list[Expr], models: list[str]) -> int | None:
        calls = [(call, scope) for call, scope in made if isinstance(call, ast.Call)]
        if re.match(attempts.DELEGATING, path):
            paths = (each for call, scope in calls for each in self.tools.inference.paths(call.func, scope))
            own = {each for each in paths if re.match(r"langchain_(?!core|classic)\w+\..*Chat", each)}
            if not own and all(re.match(attempts.PROVIDER_STRINGS, model) for model in models):
                own = {"langchain_openai"}
            counts = [self._attempts(each, made, models) for each in own]
            return None if None in counts or not counts else max(filter(None, counts))
        sdk = _sdk(path)
        if not sdk or not sdk.default:
            return None
        keywords = [(each, call, scope) for call, scope in calls for each in call.keywords if each.arg]
        if sdk.unless and any(re.fullmatch(sdk.unless, each.arg or "") for each, _, _ in keywords):
            return None
        if not sdk.retries:
            return sdk.default
        retries = [
            number(self.tools.defaults.of(each.value, scope))
            for each, call, scope in keywords
            if re.fullmatch(sdk.retries, each.arg or "") and not keyword(call, "response_model")
        ]
        clients = [call for call, scope in calls if self._is_client(call, scope, path)]
        # A client that sets nothing has the default, and one that cannot be traced may be any in the project.
        if not retries or any(not keyword(call, "max_retries") for call in clients):
            retries += self._anywhere(path) if not clients else []
            retries.append((sdk.default - 1) / sdk.each)
        return None if None in retries else int(max(0, *filter(None, retries), 0) * sdk.each) + 1

    def _is_client(self, call: ast.Call, scope: Scope, path: str) -> bool:
        package = re.split(r"\W", path)[0]
        is_named = re.search(
            r"(OpenAI|Anthropic\w*|Groq|Together|Cerebras|Client\w*|^Chat(?!Prompt)\w+)$", last_name(call)
        )
        return bool(is_named) and any(each.startswith(package) for each in self.tools.inference.paths(call.func, scope))

    def _anywhere(self, path: str) -> list[float | None]:
        """The retries that the project's clients are given."""
        package = re.split(r"\W", path)[0]
        package = package if package in self.tools.codebase.imported("packages") else ""
        if package not in self._most_retries:
            codebase = self.tools.codebase
            modules = (each for each in codebase.containing("max_retries") if not each.is_test)
            lines = (
                (each, line)
                for each in modules
                for line, _, after in each.ask(questions.lines_with, "max_retries")
                if after.lstrip()[:1] == "="
            )
            calls = dict.fromkeys(found for module, line in lines for found in codebase.calls_on_line(module, line))
            self._most_retries[package] = [
                number(self.tools.defaults.of(given, scope))
                for call, scope in calls
                if (given := keyword(call, "max_retries")) and self._is_client(call, scope, package)
            ]
        return list(self._most_retries[package])

    def _stages(self, chain: Expr, hops: int) -> int:
        """How many models `prompt | first | parser | second` holds, with those that it can fall back on."""
        node, scope = chain
        below: list[ast.expr] = []
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            below = [node.left, node.right]
        elif isinstance(node, ast.Call) and last_name(node) == "with_fallbacks":
            below = [getattr(node.func, "value", node.func), *arguments(node)]
        elif isinstance(node, (ast.List, ast.Dict)):
            below = node.elts if isinstance(node, ast.List) else node.values
        if below:
            return sum(self._stages(Expr(each, scope), hops) for each in below)
        if not any(each.startswith("langchain") for each in self.tools.codebase.imported("packages")):
            return 0
        written = assigned(self.tools.inference, node, scope) if hops and variable(node) else []
        invoke = ast.copy_location(ast.Attribute(node, "invoke"), node)
        is_model = self.tools.effects.is_callable_model(self.tools.inference.infer(invoke, scope))
        return max([is_model, *(self._stages(each, hops - 1) for each in written[:4])])
