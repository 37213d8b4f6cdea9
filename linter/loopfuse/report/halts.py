"""Sums up the guard's halt records."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from loopfuse.guard.records import FORMAT
from loopfuse.report.terminal import plural, visible

Amounts = dict[str, float]
_SPEND = ("requests", "tokens", "input_tokens", "cached_tokens", "output_tokens", "estimated_tokens", "usd")
_TIME = ("seconds", "model_seconds", "waiting_seconds")


@dataclass(frozen=True)
class Halt:
    id: str
    parents: frozenset[str]
    guard: str
    reason: str
    status: str
    usage: Amounts
    models: dict[str, Amounts]


@dataclass
class Records:
    halts: list[Halt] = field(default_factory=list)
    unreadable: list[int] = field(default_factory=list)  # line numbers
    newer: list[int] = field(default_factory=list)


def read(lines: Iterable[bytes]) -> Records:
    records = Records()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if record["version"] > FORMAT:
                records.newer.append(number)
            else:
                records.halts.append(_halt(record))
        except ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError:
            records.unreadable.append(number)
    return records


def summarise(halts: list[Halt]) -> dict[str, Any]:
    """A guard's usage includes that of the guards inside it, so the totals count only the outermost records."""
    recorded = {halt.id for halt in halts}
    outermost = [halt for halt in halts if not halt.parents & recorded]
    groups: dict[tuple[str, str], list[Halt]] = defaultdict(list)
    models: dict[str, list[Amounts]] = defaultdict(list)
    for halt in halts:
        groups[halt.guard, halt.reason].append(halt)
    for halt in outermost:
        for model, amounts in halt.models.items():
            models[model].append(amounts)
    by_guard: list[dict[str, Any]] = [
        {"guard": guard, "reason": reason, "halts": len(group), **_total([halt.usage for halt in group])}
        for (guard, reason), group in groups.items()
    ]
    by_model: list[dict[str, Any]] = [
        {"model": model, **_total(amounts, (*_SPEND, "model_seconds"))} for model, amounts in models.items()
    ]
    return {
        "version": 1,
        "halts": len(halts),
        "statuses": dict(Counter(halt.status for halt in halts).most_common()),
        "total": _total([halt.usage for halt in outermost]),
        "guards": sorted(by_guard, key=lambda row: (-row["tokens"], -row["halts"])),
        "models": sorted(by_model, key=lambda row: -row["tokens"]),
    }


def text(summary: Mapping[str, Any]) -> str:
    if not summary["halts"]:
        return "No halts."
    statuses = ", ".join(f"{count:,} {visible(status)}" for status, count in summary["statuses"].items())
    total = summary["total"]
    spend = f"{plural(int(total['requests']), 'request')}, {plural(int(total['tokens']), 'token')}"
    if total["estimated_tokens"]:
        spend += f" ({total['estimated_tokens']:,.0f} estimated)"
    if total["usd"]:
        unpriced = any(row["tokens"] and not row["usd"] for row in summary["models"])
        spend += f", {'at least ' if unpriced else ''}{_cell('usd', total['usd'])}"
    elsewhere = max(0, total["seconds"] - total["model_seconds"])
    parts = [
        f"{plural(summary['halts'], 'halt')}: {statuses}",
        _table(summary["guards"], ("guard", "reason", "halts", "requests", "tokens", "usd", "seconds")),
        _table(summary["models"], ("model", "requests", "input_tokens", "cached_tokens", "output_tokens", "usd")),
        f"Spend: {spend}\n"
        f"Time:  {total['model_seconds']:,.1f} s in model requests, {elsewhere:,.1f} s in tools, backoff and other"
        f" code, {total['waiting_seconds']:,.1f} s waiting for people or jobs",
    ]
    return "\n\n".join(filter(None, parts))


def _halt(record: Mapping[str, Any]) -> Halt:
    return Halt(
        id=str(record["id"]),
        parents=frozenset(record["parents"]),
        guard=str(record["guard"]),
        reason=str(record["reason"]),
        status=str(record["status"]),
        usage=_amounts(record["usage"]),
        models={model: _amounts(amounts) for model, amounts in record["models"].items()},
    )


def _amounts(given: Mapping[str, Any]) -> Amounts:
    amounts = {what: given.get(what) or 0 for what in (*_SPEND, *_TIME)}
    if not all(map(isfinite, amounts.values())):
        raise ValueError(amounts)
    return amounts


def _total(rows: list[Amounts], columns: tuple[str, ...] = (*_SPEND, *_TIME)) -> Amounts:
    return {what: round(sum(row[what] for row in rows), 6) for what in columns}


def _table(rows: list[Mapping[str, Any]], columns: tuple[str, ...]) -> str:
    if not rows:
        return ""
    lines = [[column.removesuffix("_tokens") for column in columns]]
    lines += [[_cell(column, row[column]) for column in columns] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    sides = ["<" if isinstance(rows[0][column], str) else ">" for column in columns]
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True))
        for line in lines
    )


def _cell(column: str, value: str | float) -> str:
    if isinstance(value, str):
        return visible(value)
    if column == "usd":
        return f"${value:,.{2 if value >= 1 else 4}f}" if value else "-"
    return f"{value:,.{1 if column == 'seconds' else 0}f}"
