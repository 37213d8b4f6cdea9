"""GitHub Actions' workflow commands, which annotate a pull request."""

from loopfuse.gate import Review
from loopfuse.report.places import hosted, spell
from loopfuse.report.terminal import visible

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}


def render(review: Review) -> str:
    result, lines = review.result, []
    # GitHub shows only the first few, so errors lead.
    for finding in sorted(review.findings, key=lambda finding: finding.severity != "error"):
        path, line, column = hosted(finding.place, result)
        properties = f"file={_property(path)},line={line},col={column},title={_property(f'loopfuse ({finding.rule})')}"
        # The log shows only the message, so it repeats the place.
        message = [f"{spell(finding.place, result, column=True)}: {finding.rule}: {finding.message}"]
        message += [f"  {spell(place, result)}: {note}" for place, note in finding.related]
        message += filter(None, [finding.advice])
        lines.append(
            f"::{_COMMANDS[finding.severity]} {properties}::{'%0A'.join(_data(visible(m)) for m in message)}\n"
        )
    return "".join(lines)


def _data(text: str) -> str:
    return visible(text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A"))


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")
