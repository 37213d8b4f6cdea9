"""Measures precision and recall on the labelled code beside agentguard-lint, and prints them as a Markdown table.

    python benchmarks/accuracy.py [--only wheels apps ...] [--work FOLDER] [--sources FOLDER ...] [--mistakes]

Each `corpus/*.tsv` is a set. Its wheels and repositories are downloaded unless a `--sources` folder has them, as
`name==version` or `owner+name`. They are only read.
"""

import argparse
import csv
import json
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from speed import CHECKOUT, PEER, installed, unpacked_wheel

CORPUS = Path(__file__).parent / "corpus"
TEST_FILE = re.compile(r"(^|/)(tests?/|testing/|test_[^/]*\.py$|[^/]*_test\.py$|conftest\.py$)")
AT_THE_SITE = {"unbounded-loop", "unbounded-retry", "unbounded-poll"}
AT_OR_NEAR = {"unbounded-recursion", "unbounded-framework", "unlimited-default", "leaky-bound"}
MOST_COPIES = 3

Label = dict[str, str]
Report = list[str]  # a finding's `path:line`, then any other places that it points to


def loopfuse_reports(programs: Path, folder: Path) -> Iterator[Report]:
    for finding in _findings([programs / "loopfuse", "check", "--no-cache", "--format", "json"], folder):
        if finding["rule"] in AT_THE_SITE | AT_OR_NEAR:
            places = [finding, *(finding["related"] if finding["rule"] in AT_OR_NEAR else [])]
            yield [f"{place['path']}:{place['line']}" for place in places]


def peer_reports(programs: Path, folder: Path) -> Iterator[Report]:
    """Its two rules for running for ever. It reports the model call, and names the loop's line in the message."""
    for finding in _findings([programs / "agentguard", ".", "--format", "json", "--no-config"], folder):
        if finding["rule"] in ("AG001", "AG005"):
            lines = [*re.findall(r"\(line (\d+)\)", finding["message"]), finding["line"]]
            yield [f"{finding['path']}:{line}" for line in lines]


def _findings(command: list[object], folder: Path) -> list[dict]:
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)["findings"]


def places_of(label: Label) -> set[str]:
    return {f"{label['path']}:{label['line']}", *map(str.strip, label["also"].split(","))}


@dataclass
class Score:
    right: int = 0
    found: float = 0
    wanted: float = 0
    wrong: list[str] = field(default_factory=list)
    missed: list[str] = field(default_factory=list)

    def add(self, labels: list[Label], reports: Iterator[Report]) -> None:
        """One source. A site counts once, and the faults of one kind weigh three at most in recall."""
        sites = defaultdict(set)
        for report in reports:
            path = report[0].rpartition(":")[0]
            if path.endswith(".py") and not TEST_FILE.search(path):
                sites[report[0]].update(report)
        faults = [label for label in labels if label["verdict"] == "unbounded"]
        allowed = set().union(*(places_of(label) for label in labels if label["verdict"] in ("unbounded", "unsure")))
        source = labels[0]["source"]
        self.wrong += [f"{source} {site}" for site, places in sites.items() if not places & allowed]
        copies, reported = Counter(label["kind"] for label in faults), set().union(*sites.values())
        for label in faults:
            weight, is_found = min(1, MOST_COPIES / copies[label["kind"]]), bool(places_of(label) & reported)
            self.wanted += weight
            self.found += weight * is_found
            self.right += is_found
            self.missed += [f"{source} {label['path']}:{label['line']}"] * (not is_found)

    def __str__(self) -> str:
        reported = self.right + len(self.wrong)
        return f"{self.right / max(reported, 1):.2f} ({self.right} of {reported}) | {self.found / self.wanted:.2f}"


def source_folder(source: str, known: list[Path], work: Path) -> Path:
    name, _, commit = source.partition("@")
    for folder in known:
        if (folder / name.replace("/", "+")).exists():
            return folder / name.replace("/", "+")
    if not commit:
        return unpacked_wheel(source, work / "wheels")
    folder = work / "repositories" / name.replace("/", "+")
    if not folder.exists():
        partial = folder.with_name(folder.name + ".partial")
        partial.mkdir(parents=True, exist_ok=True)
        for step in (["init"], ["fetch", "--depth=1", f"https://github.com/{name}", commit], ["checkout", commit]):
            subprocess.run(["git", step[0], "--quiet", *step[1:]], cwd=partial, check=True)
        partial.rename(folder)
    return folder


def main() -> None:
    sets = sorted((path.stem for path in CORPUS.glob("*.tsv")), key=lambda name: (name.startswith("round"), name))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=sets, default=sets)
    parser.add_argument("--work", type=Path, default=CHECKOUT / "build/benchmarks", help="keeps the downloads")
    parser.add_argument("--sources", nargs="+", type=Path, default=[])
    parser.add_argument("--mistakes", action="store_true", help="list loopfuse's wrong and missed sites")
    options = parser.parse_args()
    work = options.work.resolve()
    ours, theirs = installed(str(CHECKOUT), work / "loopfuse"), installed(PEER, work / "peer")

    print("| Set | Sites | Unbounded | Precision | Recall | Peer's precision | Peer's recall |\n" + "| --- " * 7 + "|")
    mistakes = []
    for name in options.only:
        by_source = defaultdict(list)
        with (CORPUS / f"{name}.tsv").open(newline="", encoding="utf-8") as file:
            for label in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                by_source[label["source"]].append(label)
        score, peer = Score(), Score()
        for source, labels in by_source.items():
            folder = source_folder(source, options.sources, work)
            score.add(labels, loopfuse_reports(ours, folder))
            peer.add(labels, peer_reports(theirs, folder))
        sites = sum(map(len, by_source.values()))
        print(f"| {name} | {sites} | {score.right + len(score.missed)} | {score} | {peer} |", flush=True)
        mistakes += [*(f"wrong  {site}" for site in score.wrong), *(f"missed {site}" for site in score.missed)]
    if options.mistakes:
        print("", *mistakes, sep="\n")


if __name__ == "__main__":
    main()
