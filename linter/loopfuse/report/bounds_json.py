"""`bounds` for programs. Fields may be added within a version, never changed or removed."""

import json
from dataclasses import asdict
from typing import Any

from loopfuse.model.costs import Step
from loopfuse.model.cycles import Cycle
from loopfuse.model.places import Note
from loopfuse.report.bounds import Priced, Report
from loopfuse.report.json import place_fields

VERSION = 1


def render(report: Report) -> str:
    result = report.result
    prices = {
        name: price and {"input": price.input, "output": price.output} for name, price in report.prices.items() if name
    }
    document = {
        "version": VERSION,
        "files": len(result.checked),
        "assumptions": {**asdict(report.settings.assume), "prices": prices},
        "entry_points": [_entry(each, report) for each in report.entries],
        "cycles": [_cycle(each, report) for each in report.cycles],
        "unreadable": [finding.place.path for finding in result.findings],
        "failures": [{"path": failure.path, "message": failure.message} for failure in result.failures],
    }
    return json.dumps(document) + "\n"


def _entry(priced: Priced, report: Report) -> dict[str, Any]:
    entry, spend = priced
    figures = {
        "calls": entry.least_calls,
        "input_tokens": round(spend.input_tokens),
        "output_tokens": round(spend.output_tokens),
        "input_usd": round(spend.input_usd, 6),
        "output_usd": round(spend.output_usd, 6),
        "usd": round(spend.usd, 6),
    }
    is_known = {name: not spend.is_open and not (spend.unpriced and "usd" in name) for name in figures}
    return {
        "name": entry.name,
        "kind": entry.kind,
        **place_fields(entry.place, report.result),
        "verdict": entry.verdict,
        "paced": priced.is_paced,
        **{name: figure if is_known[name] else None for name, figure in figures.items()},
        "calls": entry.calls,
        "formula": entry.formula,
        "product": entry.product,
        "symbols": [
            {"symbol": each.symbol, "meaning": each.what, **place_fields(each.place, report.result)}
            for each in priced.symbols
        ],
        "with_symbols_at_1": None if priced.is_endless else figures,
        "models": sorted(filter(None, entry.worst.models)),
        "unpriced_models": [name or None for name in spend.unpriced],
        "steps": [_step(each, report) for each in entry.steps],
    }


def _step(step: Step, report: Report) -> dict[str, Any]:
    return {
        "kind": step.kind,
        "what": step.what,
        "times": step.times or None,
        "uses": step.uses,
        "calls": step.calls,
        **(place_fields(step.place, report.result) if step.place else {}),
        "steps": [_step(each, report) for each in step.below],
    }


def _cycle(cycle: Cycle, report: Report) -> dict[str, Any]:
    def notes(found: tuple[Note, ...]) -> list[dict[str, Any]]:
        return [{**place_fields(note.place, report.result), "message": note.message} for note in found]

    limit = cycle.limit
    return {
        **place_fields(cycle.place, report.result),
        "scope": cycle.scope,
        "shape": cycle.shape,
        "verdict": cycle.verdict,
        "reason": cycle.reason,
        "passes": cycle.passes,
        "limit": limit
        and {
            "measure": limit.measure,
            "expression": limit.expression,
            "unit": limit.unit,
            "value": limit.value if abs(limit.value or 0) < float("inf") else None,
            "set_at": place_fields(limit.set_at, report.result),
        },
        "evidence": notes(cycle.evidence),
        "calls": notes(cycle.calls),
    }
