"""What breaks inside loopfuse names its file, and costs no other file its findings."""

import os
import sys

import pytest
from support.cli import write
from support.programs import AGENT, LLM, RUNAWAY

import loopfuse.analyse
import loopfuse.index
from loopfuse.model.settings import Settings
from loopfuse.scan import analysing, indexing, rules, scan, survey

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only forked workers inherit a patch")

LOOPS = Settings(select=frozenset({"unbounded-loop"}))
FILES = {"agent.py": AGENT, "bad.py": AGENT, "llm.py": LLM, "more.py": AGENT, "solo.py": RUNAWAY}
OTHERS = ["agent.py", "more.py", "solo.py"]


def die():
    os._exit(9)


def throw():
    raise KeyError("oops")


def break_index(monkeypatch, fault):
    summarise = loopfuse.index.summarise
    monkeypatch.setattr(
        indexing, "summarise", lambda path, *rest: (path == "bad.py" and fault()) or summarise(path, *rest)
    )


def break_analysis(monkeypatch, fault):
    real = loopfuse.analyse.Project

    def project(summaries, *rest):
        for summary in summaries:
            if summary.path == "bad.py":
                fault()
        return real(summaries, *rest)

    monkeypatch.setattr(analysing, "Project", project)


@pytest.mark.parametrize("breaks", [break_index, break_analysis])
@pytest.mark.parametrize(("fault", "jobs", "said"), [(throw, 1, "oops"), (throw, 2, "oops"), (die, 2, "died")])
def test_a_fault_names_its_file(project, monkeypatch, eager_workers, breaks, fault, jobs, said):
    write(project, FILES)
    with monkeypatch.context() as patch:
        breaks(patch, fault)
        result = scan(["."], LOOPS, jobs=jobs)
    assert [finding.place.path for finding in result.findings] == OTHERS
    [failure] = result.failures
    assert failure.path == "bad.py"
    assert said in failure.message

    mended = scan(["."], LOOPS, jobs=jobs)
    assert (len(mended.findings), mended.failures) == (4, ())


@pytest.mark.parametrize("breaks", [break_index, break_analysis])
def test_a_death_in_a_first_scans_one_pass_names_its_file(project, monkeypatch, eager_workers, breaks):
    write(project, dict.fromkeys(["bad.py", *OTHERS], RUNAWAY))
    breaks(monkeypatch, die)
    result = scan(["."], LOOPS, jobs=2)
    assert [finding.place.path for finding in result.findings] == OTHERS
    assert [failure.path for failure in result.failures] == ["bad.py"]


def test_a_death_that_does_not_come_again_still_fails_the_run(project, monkeypatch, eager_workers):
    def die_once():
        if not os.path.exists("died"):
            (project / "died").touch()
            die()

    write(project, FILES)
    break_index(monkeypatch, die_once)
    result = scan(["."], LOOPS, jobs=2)
    assert len(result.findings) == 4
    assert "died" in result.failures[0].message


def test_one_rule_that_fails_does_not_silence_the_others(project, monkeypatch):
    write(project, FILES)
    working = rules.load_rule("unbounded-loop")
    monkeypatch.setattr(analysing, "selected_rules", lambda _: [working._replace(check=lambda _: throw()), working])
    result = scan(["."], LOOPS)
    assert len(result.findings) == 4
    assert all("KeyError" in failure.trace for failure in result.failures)
    assert len(result.failures) == 2  # one for each group


def paths_of_cycles(project):
    return sorted(cycle.place.path for cycle in project.cycles)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_survey_reads_each_group(project, eager_workers, jobs):
    write(project, {**FILES, "broken.py": "def"})
    result, values = survey(["."], LOOPS, paths_of_cycles, jobs=jobs)
    assert values == [["agent.py", "bad.py", "more.py"], ["solo.py"]]
    assert [finding.rule for finding in result.findings] == ["unreadable-file"]
