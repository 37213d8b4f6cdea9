"""The closing lines of a report: what was found, what was left out, and what to do next."""

from collections import Counter

from click import style

from loopfuse.gate import SEVERITIES, Review
from loopfuse.report.terminal import plural, visible
from loopfuse.scan.result import ScanResult


def summary(review: Review, *, verbose: bool = False) -> str:
    result, lines = review.result, []
    if verbose:
        lines += [f"checked {visible(path)}" for path in result.checked]
        lines += [f"skipped {visible(path)} ({reason})" for path, reason in result.skipped]
        lines.append(f"Settings and patterns start from {visible(str(review.settings.root))}")
    lines.append(_headline(review))
    left_out = {
        "in the baseline": review.baselined,
        "suppressed": review.suppressed,
        "already there before these changes": review.unchanged,
        "in files that git does not track": review.untracked,
    }
    if any(left_out.values()):
        lines.append(f"Not shown: {', '.join(f'{count:,} {why}' for why, count in left_out.items() if count)}.")
    if result.skipped and not verbose:
        reasons = ", ".join(
            f"{why}: {count:,}" for why, count in Counter(why for _, why in result.skipped).most_common()
        )
        lines.append(
            style(f"Skipped {plural(len(result.skipped), 'path')} ({reasons}). `check -v` lists them.", dim=True)
        )
    return "\n".join(lines + _next_steps(review))


def failures(result: ScanResult) -> str:
    lines = [f"Error: {visible(path)} was not checked: {visible(message)}" for path, message, _ in result.failures]
    traces = [visible(failure.trace.rstrip(), lines=True) for failure in result.failures if failure.trace]
    return "\n".join(traces[:1] + lines)


def _headline(review: Review) -> str:
    result = review.result
    counts = Counter(finding.severity for finding in review.findings)
    found = ", ".join(plural(counts[severity], severity) for severity in SEVERITIES if counts[severity])
    files = plural(len(result.checked), "file")
    if result.failures:
        return style(f"The check is incomplete. Found {found or 'nothing'} in the rest of {files}.", "red", bold=True)
    if not result.checked:
        return style("No Python files or notebooks to check.", "yellow", bold=True)
    if found:
        return style(f"Found {found} in {files}.", "red" if review.failing else "yellow", bold=True)
    return style(f"No {'new ' if review.baselined or review.unchanged else ''}findings in {files}.", "green", bold=True)


def _next_steps(review: Review) -> list[str]:
    steps = []
    fixes = Counter(finding.fix.safe for finding in review.findings if finding.fix)
    if fixes[True]:
        more = f", and {fixes[False]:,} more with `--unsafe`" if fixes[False] else ""
        steps.append(f"`loopfuse fix` can fix {fixes[True]:,}{more}. `--diff` shows the changes first.")
    elif fixes[False]:
        steps.append(f"`loopfuse fix --unsafe` can fix {fixes[False]:,}. `--diff` shows the changes first.")
    rules = sorted({finding.rule for finding in review.failing if finding.calls or finding.evidence})
    if rules:
        rule = rules[0] if len(rules) == 1 else "RULE"
        steps.append(f"If a loop does end, say why above it: `# loopfuse: ignore[{rule}] reason`.")
    if len(review.failing) > 1 and review.baselined is None and not review.unchanged:
        steps.append("`loopfuse baseline` accepts today's findings, so that only new ones fail.")
    if review.stale:
        steps.append(f"The baseline lists {plural(review.stale, 'finding')} now gone: run `loopfuse baseline --prune`.")
    return steps
