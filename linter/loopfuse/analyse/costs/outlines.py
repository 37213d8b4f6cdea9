"""A worst case made short enough to read: the product behind its number, and its dearest loops and calls."""

from collections import Counter

from loopfuse.analyse.costs import formulas
from loopfuse.model.costs import TIMES, Part, Step

_WIDEST = 72
_DEEPEST = 8
_MOST_STEPS = 24
_MOST_SIDE_BY_SIDE = 5


class Outlines:
    def __init__(self) -> None:
        self._terms: dict[Part, Counter[Part]] = {}
        self._homes: dict[Part, str] = {}
        self._room = 0
        self._drawn: set[Part] = set()

    def terms(self, part: Part, home: str = "") -> Counter[Part]:
        """The loops and requests that a part adds up, past its functions and its cheaper branches."""
        if part not in self._terms:
            found: Counter[Part] = Counter()
            below = _dearest(part) if part.kind == "either" else part.parts
            if part.kind in ("function", "all", "recursion") or (part.kind == "either" and len(below) == 1):
                for each in below:
                    found.update(self.terms(each, part.name if part.kind == "function" else home))
            elif part.calls:
                found[part] = 1
                self._homes[part] = home
            self._terms[part] = found
        return self._terms[part]

    def product(self, part: Part) -> str:
        """With as many levels spelt out as fit."""
        best = formulas.spell(part.calls)
        for depth in () if formulas.is_endless(part.calls) else range(1, _DEEPEST):
            if len(text := self._sum(part, depth)) > _WIDEST:
                break
            best = text
        return best

    def _sum(self, part: Part, depth: int) -> str:
        if not depth or len(self.terms(part)) > _WIDEST:
            return formulas.spell(part.calls)
        alike: Counter[str] = Counter()
        for each, count in self.terms(part, self._homes.get(part, "")).items():
            alike[self._term(each, depth)] += count
        return " + ".join(text if count == 1 else _times(formulas.figure(count), text) for text, count in alike.items())

    def _term(self, part: Part, depth: int) -> str:
        if part.kind == "either":
            return f"max({', '.join(self._sum(each, depth - 1) for each in _dearest(part))})"
        if not part.parts:
            return "1"
        inner = self._sum(part.parts[0], depth - 1)
        if part.kind == "guard":
            return inner if part.calls == part.parts[0].calls else f"min({formulas.spell(part.calls)}, {inner})"
        return inner if part.times == 1 else _times(_count(part), inner)

    def steps(self, part: Part) -> tuple[Step, ...]:
        self._room, self._drawn = _MOST_STEPS, set()
        return self._steps(part, "", 0)

    def _steps(self, part: Part, home: str, depth: int) -> tuple[Step, ...]:
        terms = self.terms(part, home)
        by_size = sorted(terms, key=lambda each: _rank(each, terms[each]), reverse=True)
        shown: dict[Part, Step] = {}
        for each in by_size[:_MOST_SIDE_BY_SIDE] if depth < 2 * _DEEPEST else ():
            if self._room > 0 or not shown:
                self._room -= 1
                shown[each] = self._step(each, terms[each], depth)
        found = [shown[each] for each in terms if each in shown]
        if rest := [each for each in terms if each not in shown]:
            calls = formulas.total(formulas.times(each.calls, terms[each], "") for each in rest)
            found.append(Step("more", formulas.spell(calls), f"{len(rest):,} more"))
        return tuple(found)

    def _step(self, part: Part, count: int, depth: int) -> Step:
        home, calls = self._homes[part], formulas.spell(formulas.times(part.calls, count, ""))
        if part in self._drawn and part.factors and (not part.factor or part.factor.kind != "attempts"):
            return Step("more", calls, f"{home} again, as above")
        self._drawn.add(part)
        if part.kind == "either":
            options = _dearest(part)[: _MOST_SIDE_BY_SIDE if self._room > 0 else 1]
            branches = [self._steps(each, home, depth + 1) for each in options]
            below = [
                steps[0] if len(steps) == 1 else Step("all", formulas.spell(option.calls), "all of", below=steps)
                for option, steps in zip(options, branches, strict=True)
            ]
            if rest := _dearest(part)[len(options) :]:
                most = formulas.largest(each.calls for each in rest)
                below.append(Step("more", formulas.spell(most), f"{len(rest):,} more"))
            return Step("either", calls, "the dearest of", uses=count, below=tuple(below))
        if part.kind == "request":
            return Step("request", calls, part.name, part.place, home, uses=count, models=tuple(sorted(part.models)))
        if part.kind == "guard":
            return Step(
                "guard",
                calls,
                part.name,
                part.place,
                home,
                uses=count,
                below=self._steps(part.parts[0], home, depth + 1),
            )
        assert part.factor
        kind, what, place = part.factor[2:5]
        if kind == "attempts":
            models = tuple(sorted(part.models))
            return Step("request", calls, part.parts[0].name, place, home, _count(part), count, models)
        if part.times != part.factor.times:
            what += ", before its last pass"
        return Step(
            kind, calls, what, place, home, _count(part), count, below=self._steps(part.parts[0], home, depth + 1)
        )


def _dearest(either: Part) -> list[Part]:
    found: list[Part] = []
    for option in sorted(either.parts, key=lambda each: _rank(each, 1), reverse=True):
        if not any(formulas.covers(each.calls, option.calls) for each in found):
            found.append(option)
    return found


def _rank(part: Part, count: int) -> tuple[bool, int, int]:
    return formulas.is_endless(part.calls), formulas.least(part.calls) * count, max(map(len, part.calls), default=0)


def _count(part: Part) -> str:
    assert part.factor
    return part.factor.symbol if part.times is None else formulas.figure(part.times)


def _times(count: str, text: str) -> str:
    depth, is_sum = 0, False
    for character in text:
        depth += (character == "(") - (character == ")")
        is_sum |= character == "+" and not depth
    return count if text == "1" else f"{count} {TIMES} ({text})" if is_sum else f"{count} {TIMES} {text}"
