"""Builds the parts of a worst case. Each takes None for something that makes no request."""

from collections.abc import Iterable
from typing import Any

from loopfuse.analyse.costs import formulas
from loopfuse.model.costs import Cap, Factor, Formula, Part
from loopfuse.model.places import Place


def request(name: str, place: Place, models: Iterable[str]) -> Part:
    return Part("request", {(): 1}, name=name, place=place, models=frozenset(models))


def in_turn(parts: Iterable[Part | None]) -> Part | None:
    found = [each for part in parts if part for each in (part.parts if part.kind == "all" else (part,))]
    if len(found) < 2:
        return next(iter(found), None)
    return _over("all", formulas.total(part.calls for part in found), found)


def either(parts: Iterable[Part | None]) -> Part | None:
    """One of several. The smaller stay, since fewer calls to a dearer model may cost more."""
    options = (each for part in parts if part for each in (part.parts if part.kind == "either" else (part,)))
    found = sorted(
        dict.fromkeys(options), key=lambda part: (not any(part.calls), -formulas.least(part.calls), len(part.parts))
    )
    if len(found) < 2:
        return next(iter(found), None)
    return _over("either", formulas.largest(part.calls for part in found), found)


def repeated(factor: Factor, body: Part | None, *, but_one: bool = False) -> Part | None:
    times = None if factor.times is None else factor.times - but_one
    if not body or (times is not None and times < 1):
        return None
    if factor.times == 1 and factor.kind == "attempts":
        return body
    is_noted = factor.kind != "attempts" or factor.times is None
    return Part(
        "repeat",
        formulas.times(body.calls, times, factor.symbol),
        (body,),
        factor=factor,
        times=times,
        models=body.models,
        factors=body.factors | {factor} if is_noted else body.factors,
    )


def function(name: str, place: Place, body: Part | None, keeps_transcript: bool) -> Part | None:
    return body and _over("function", body.calls, [body], name=name, place=place, keeps_transcript=keeps_transcript)


def guarded(name: str, place: Place, cap: Cap, body: Part | None) -> Part | None:
    if not body:
        return None
    calls = body.calls
    if cap.calls is not None and (any(calls) or formulas.least(calls) > cap.calls):
        calls = {(): cap.calls}
    return _over("guard", calls, [body], name=name, place=place, cap=cap)


def _over(kind: Any, calls: Formula, parts: list[Part], **fields: Any) -> Part:
    models, factors = parts[0].models, parts[0].factors
    for part in parts[1:]:
        models = models if part.models <= models else models | part.models
        factors = factors if part.factors <= factors else factors | part.factors
    return Part(kind, calls, tuple(parts), models=models, factors=factors, **fields)
