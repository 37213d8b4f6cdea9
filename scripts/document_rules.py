"""Writes docs/rules/ from the rules' docstrings: `python scripts/document_rules.py [FOLDER]`."""

import sys
from pathlib import Path

from loopfuse.report.pages import by_severity, level, page
from loopfuse.scan.rules import load_rule, rule_names

NOTICE = "<!-- Generated from {} by scripts/document_rules.py. -->\n"


def pages() -> dict[str, str]:
    rules = by_severity(map(load_rule, rule_names()))
    rows = "".join(f"| [{rule.name}]({rule.name}.md) | {level(rule)} | {rule.summary} |\n" for rule in rules)
    index = (
        "# Rules\n\n`loopfuse explain RULE` shows these pages in a terminal. "
        "[Settings](../settings.md) choose which rules run, and their severities.\n\n"
        f"| Rule | Severity | Finds |\n| --- | --- | --- |\n{rows}"
    )
    return {"README.md": NOTICE.format("rules/loopfuse_rules/") + index} | {
        f"{rule.name}.md": NOTICE.format(f"rules/loopfuse_rules/{rule.name.replace('-', '_')}.py") + page(rule)
        for rule in rules
    }


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for old in folder.glob("*.md"):
        if old.read_text(encoding="utf-8").startswith(NOTICE.partition("{}")[0]):
            old.unlink()
    for name, text in pages().items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs" / "rules")
