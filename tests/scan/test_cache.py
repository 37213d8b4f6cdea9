import os
import pickle
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from support.analysing import files_of
from support.cli import git, run, write
from support.edits import KINDS, edited
from support.programs import AGENT, LLM, RUNAWAY, notebook
from support.scanning import outcome

import loopfuse.analyse
from loopfuse.analyse.tools import Tools
from loopfuse.model.settings import Limits, Settings
from loopfuse.scan import cache, packing, scan, store
from loopfuse.scan.rules import rule_names

FIXTURES = Path(__file__).parents[2] / "fixtures"
CAPPED = AGENT.replace("while True:", "for _ in range(5):")
CONFIGURED = """\
from config import MAX_STEPS
from llm import ask


def work(task):
    steps = 0
    while MAX_STEPS is None or steps < MAX_STEPS:
        steps += 1
        if "DONE" in ask(task):
            return
"""
BYSTANDERS = """

class Table:
    width = 80

    def heading(self, name):
        text = name.title()
        return text.center(self.width)


def total(prices):
    \"\"\"Adds them up.\"\"\"
    amount = sum(prices)
    return round(amount, 2)
"""
CONTENTS = {
    "agent.py": [AGENT, CAPPED, CONFIGURED, "\n" + AGENT, "def broken(:"],
    "llm.py": [LLM, "def ask(prompt):\n    return prompt\n", "from app.gateway import ask\n"],
    "config.py": ["MAX_STEPS = None\n", "MAX_STEPS = 1234\n"],
    "app/__init__.py": [""],
    "app/gateway.py": [LLM, RUNAWAY, "ask = str\n"],
    "app/llm.py": ["ask = str\n"],
    "tools/solo.py": [RUNAWAY, AGENT, RUNAWAY.replace("True:", "True:  # loopfuse: ignore[unbounded-loop] known")],
    "tools/llm.py": ["ask = str\n"],
    "lab.ipynb": [notebook("!ls", AGENT), notebook(CAPPED), "{"],
    ".gitignore": ["llm.py\n", "tools/\n"],
}
SETTINGS = [
    {},
    {"select": frozenset({"unbounded-loop"})},
    {"ignore": frozenset({"unbounded-loop"})},
    {"limits": Limits(steps=7)},
    {"exclude": ("llm.py",)},
    {"model_calls": ("llm.ask",)},
]


def entries():
    return list(store.cache_folder().glob("*.scan"))


def rules_found():
    return [finding.rule for finding in scan(["."], Settings(select=frozenset({"unbounded-loop"}))).findings]


@pytest.mark.parametrize("seed", range(6))
def test_warm_equals_cold(project, eager_workers, seed):
    chance = random.Random(seed)
    write(project, {name: CONTENTS[name][0] for name in ("agent.py", "llm.py", "config.py", "tools/solo.py")})
    seen = set()
    for _ in range(25):
        for name in chance.sample(sorted(CONTENTS), chance.randrange(3)):
            if chance.random() < 0.25:
                (project / name).unlink(missing_ok=True)
            else:
                write(project, {name: chance.choice(CONTENTS[name])})
                os.utime(project / name, (0, 0))  # only the content may count
        settings = Settings(**chance.choice(SETTINGS) if chance.random() < 0.4 else {})
        paths = [chance.choice([".", ".", ".", *sorted(path.name for path in project.glob("*.py"))])]
        cold = scan(paths, settings, jobs=1, cache=False)
        assert outcome(scan(paths, settings, jobs=chance.choice([1, 1, 2, 3]))) == outcome(cold)
        assert not cold.failures
        seen.add(cold.findings)
    assert len(seen) > 2


def test_a_change_to_a_callee_is_reported_for_it(project):
    write(project, {"agent.py": AGENT, "llm.py": "ask = str\n", "other.py": ""})
    settings = Settings(select=frozenset({"unbounded-loop"}))
    assert not scan(["llm.py"], settings).findings
    write(project, {"llm.py": LLM})
    assert [finding.place.path for finding in scan(["llm.py"], settings).findings] == ["agent.py"]
    assert not scan(["other.py"], settings).findings


def test_standard_input_is_not_taken_for_the_file(project):
    write(project, {"agent.py": AGENT, "llm.py": LLM})
    assert rules_found() == ["unbounded-loop"]
    piped = scan(["agent.py"], Settings(select=frozenset({"unbounded-loop"})), stdin=CAPPED.encode())
    assert not piped.findings
    assert "range(5)" in piped.lines("agent.py")[4]
    assert rules_found() == ["unbounded-loop"]


@pytest.fixture
def analyses(monkeypatch):
    """The versions that each analysis saw. It asks for them, as one of a framework would."""
    seen = []
    real = loopfuse.analyse.Project

    def project(summaries, settings, pinned, ledger):
        seen.append(pinned(summaries[0].path))
        return real(summaries, settings, pinned, ledger)

    monkeypatch.setattr("loopfuse.scan.analysing.Project", project)
    return seen


@pytest.mark.parametrize("seed", range(4))
def test_warm_equals_cold_after_edits_inside_and_round_functions(project, analyses, seed):
    chance = random.Random(seed)
    settings = Settings(select=frozenset(rule_names()), max_calls=20 if seed % 2 else None)
    programs = [path.read_text("utf-8") for path in sorted(FIXTURES.glob("*/*.py")) if ".fixed" not in path.name]
    spared = []
    for program in chance.sample(programs, 4):
        text = program + BYSTANDERS
        for kind in chance.sample(KINDS, len(KINDS)):
            before, text = text, edited(text, kind, chance, [program, BYSTANDERS])
            write(project, {"agent.py": text})
            analyses.clear()
            warm = scan(["."], settings, jobs=1)
            if text != before and warm.findings:
                spared.append(not analyses)
            assert outcome(warm) == outcome(scan(["."], settings, jobs=1, cache=False)), (kind, text)
    assert set(spared) == {True, False}


SERVICE = f"""\
\"\"\"Answers questions.\"\"\"

import config
from llm import ask
{BYSTANDERS}

class Service:
    limit = None

    def title(self, name):
        return name.upper()

    def work(self, task):
        \"\"\"Asks until it is done.\"\"\"
        steps = 0
        while self.limit is None or steps < self.limit:
            steps += 1
            if "DONE" in ask(task):
                return
"""


def edit_and_compare(project, analyses, old, new):
    """The findings before and after an edit, and whether it cost an analysis."""
    settings = Settings(select=frozenset({"unbounded-loop", "unlimited-default"}))
    write(project, {"agent.py": SERVICE, "llm.py": LLM})
    before = scan(["."], settings).findings
    assert before
    assert SERVICE.count(old) == 1
    write(project, {"agent.py": SERVICE.replace(old, new)})
    analyses.clear()
    after = scan(["."], settings).findings
    analysed = bool(analyses)
    assert after == scan(["."], settings, cache=False).findings
    return before, after, analysed


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("name.upper()", "(\n            name.lower()\n        )"),
        ("class Service:", "def doubled(value):\n    return value * 2\n\n\nclass Service:"),
        ("    def heading(", "    @property\n    def size(self):\n        return 1\n\n    def heading("),
        (BYSTANDERS, ""),
        ("    def title(self, name):\n        return name.upper()\n", ""),
        ("Answers questions.", "Answers questions.\n\nIt may ask a model.\n"),
        ("import config\n", "import config\nimport textwrap\n\nWIDTH = 80\n"),
        ("class Service:", "# The one service.\nclass Service:"),
    ],
)
def test_an_edit_that_was_not_read_moves_the_findings_with_no_analysis(project, analyses, old, new):
    before, after, analysed = edit_and_compare(project, analyses, old, new)
    assert not analysed
    assert len(before) == len(after)
    assert before != after


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    limit = None", "    limit = 5"),
        ("        return name.upper()", "        for _ in iter(int, 1):\n            ask(name)"),
        ("        return name.upper()", "        while True:\n            ask(name)"),
        ("        return name.upper()", "        while True:\n            self.work(name)"),
        ("from llm import ask\n", "def ask(task):\n    return task\n"),
        ("                return\n", "                return\n            break\n"),
    ],
)
def test_an_edit_that_changes_a_verdict_is_analysed(project, analyses, old, new):
    before, after, analysed = edit_and_compare(project, analyses, old, new)
    assert analysed
    assert len(before) != len(after)


@pytest.fixture
def judged(monkeypatch):
    """The functions whose loops were judged."""
    names = []
    real = Tools.judge

    def judge(tools, scope, *rest, **options):
        names.append(scope.name)
        return real(tools, scope, *rest, **options)

    monkeypatch.setattr(Tools, "judge", judge)
    return names


TEAM = {
    "llm.py": LLM,
    "config.py": "MAX_STEPS = None\n",
    "capped.py": CONFIGURED.replace("work", "capped"),
    "free.py": AGENT.replace("work", "free"),
}


@pytest.mark.parametrize(
    ("edits", "again"),
    [
        ({"config.py": "MAX_STEPS = 9\n"}, ["capped"]),
        ({"free.py": TEAM["free.py"].replace("True", "task")}, ["free"]),
        ({"llm.py": "# The gateway.\n" + LLM + "\n\ndef drain(items):\n    while items:\n        ask()\n"}, ["drain"]),
        ({"new.py": AGENT}, ["work"]),
        ({"free.py": None}, []),
        ({"config.py": None}, ["capped"]),
    ],
)
def test_an_edit_costs_only_the_verdicts_that_read_it(project, judged, edits, again):
    write(project, TEAM)
    before = scan(["."], Settings()).findings
    for name, text in edits.items():
        write(project, {name: text}) if text else (project / name).unlink()
    judged.clear()
    after = scan(["."], Settings()).findings
    assert judged == again
    assert before != after == scan(["."], Settings(), cache=False).findings


def test_a_new_file_can_take_over_an_import(project):
    write(project, {"llm.py": LLM, "app/agent.py": AGENT, "app/other.py": "import agent\nimport llm\n"})
    assert rules_found() == ["unbounded-loop"]
    write(project, {"app/llm.py": "def ask(prompt):\n    return prompt\n"})
    assert rules_found() == []
    (project / "app/llm.py").unlink()
    assert rules_found() == ["unbounded-loop"]


@pytest.mark.parametrize("seed", range(3))
def test_warm_equals_cold_after_edits_across_files(project, seed):
    """Verdicts there rest on callees, defaults and base classes in other files."""
    chance = random.Random(seed)
    program = ["defaults.py", "reaching.py", "recursion.py"][seed]
    files = files_of((Path(__file__).parents[1] / "analyse/programs" / program).read_text("utf-8")) | TEAM
    files["main.py"] = "".join(f"import {name[:-3].replace('/', '.')}\n" for name in files)
    settings = Settings(select=frozenset(rule_names()))
    for kind in chance.sample(KINDS, len(KINDS)):
        for name in ("app.py", chance.choice(sorted(files))):
            files[name] = edited(files[name], kind, chance, [files["app.py"]])
        write(project, files)
        assert outcome(scan(["."], settings, jobs=1)) == outcome(scan(["."], settings, jobs=1, cache=False)), kind


def test_losing_the_last_sign_of_a_model_is_noticed(project):
    """Such a group is not analysed at all."""
    loop = "def work(llm):\n    while llm('go'):\n        pass\n"
    for module in ("yaml", "os", "toml"):
        write(project, {"a.py": f"import {module}\n" + loop})
        assert scan(["."], Settings()).findings == scan(["."], Settings(), cache=False).findings


def test_a_line_number_in_a_message_moves_too(project):
    loop = "def work(task, size):\n    for _ in range(9):\n        ask(task)\n"
    loop += "    done = 0\n    while done < size:\n        done += 1\n        ask(task)\n"
    settings = Settings(select=frozenset({"over-budget"}), max_calls=5)
    program = f"from llm import ask\n\n\n{loop}"
    for blank_lines in range(2):
        write(project, {"llm.py": LLM, "agent.py": "\n" * blank_lines + program})
        [finding] = scan(["."], settings).findings
        assert f"passes(work:{8 + blank_lines})" in finding.message


def test_a_verdict_is_kept_until_the_versions_that_it_read_change(project, analyses):
    write(project, {"app/a.py": RUNAWAY})
    for files in ({}, {"requirements.txt": "-r base.txt"}, {"base.txt": "crewai==1"}, {"base.txt": "crewai==2"}):
        write(project, files)
        assert rules_found() == rules_found() == ["unbounded-loop"]
    assert analyses == [{}, {}, {"crewai": "1"}, {"crewai": "2"}]


def test_what_the_gate_applies_costs_no_analysis(project, analyses):
    write(project, {"a.py": RUNAWAY})
    scan(["."], Settings())
    scan(["."], replace(Settings(), fail_on="note", severity={"unbounded-loop": "note"}))
    assert len(analyses) == 1


def test_a_version_is_still_watched_when_the_file_that_first_asked_for_it_is_gone(project):
    graph = "from langgraph.prebuilt import create_react_agent\n\nagent = create_react_agent('openai:gpt-5', [])\n"
    poll = "import langgraph, openai\n\nopenai.OpenAI().vector_stores.files.create_and_poll('f', vector_store_id='v')\n"
    write(project, {"__init__.py": "", "a.py": graph, "b.py": poll, "requirements.txt": "openai==3.77.0"})
    scan(["."], Settings())
    (project / "a.py").unlink()
    before = scan(["."], Settings()).findings
    write(project, {"requirements.txt": "openai==1.50.0"})
    assert before != scan(["."], Settings()).findings == scan(["."], Settings(), cache=False).findings


def test_a_file_in_a_new_folder_costs_the_others_nothing(project, analyses):
    write(project, {"app/a.py": RUNAWAY, "app/b.py": ""})
    rules_found()
    write(project, {"admin/x.py": "x = 1\n"})
    assert rules_found() == ["unbounded-loop"]
    assert len(analyses) == len(entries()) == 1


def test_a_change_to_loopfuse_itself_empties_it(project, analyses, monkeypatch):
    write(project, {"a.py": RUNAWAY, "../engine/data.py": "A = 1"})
    monkeypatch.setattr(cache.loopfuse, "__path__", [*loopfuse.__path__, str(project.parent / "engine")])
    rules_found()
    write(project, {"../engine/data.py": "A = 2"})
    rules_found()
    assert len(analyses) == 2


def test_a_warm_run_imports_no_analysis(project):
    write(project, {"a.py": RUNAWAY})
    command = [sys.executable, "-X", "importtime", "-m", "loopfuse", "check", "--format", "json"]
    cold, warm = (run(project, *command, env={"LOOPFUSE_CACHE_DIR": str(store.cache_folder())}) for _ in range(2))
    assert cold.stdout == warm.stdout
    assert "loopfuse.analyse" in cold.stderr
    assert not [name for name in ("loopfuse.analyse", "libcst", "rich", "multiprocessing") if name in warm.stderr]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-9], lambda data: data.replace(b"loop", b"pool")])
def test_a_damaged_cache_is_rebuilt(project, analyses, damage):
    write(project, {"a.py": RUNAWAY})
    rules_found()
    for entry in entries():
        entry.write_bytes(damage(entry.read_bytes()))
    assert rules_found() == rules_found() == ["unbounded-loop"]
    assert len(analyses) == 2


def test_a_cache_that_arrives_with_a_checkout_hides_nothing(project, monkeypatch):
    write(project, {"a.py": RUNAWAY})
    monkeypatch.setenv("LOOPFUSE_CACHE_DIR", "made")
    with monkeypatch.context() as patch:
        patch.setattr("loopfuse.scan.analysing.selected_rules", lambda _: [])
        assert not rules_found()
    assert not rules_found()
    shutil.copytree("made", "arrived")
    monkeypatch.setenv("LOOPFUSE_CACHE_DIR", "arrived")
    assert rules_found() == ["unbounded-loop"]


@pytest.mark.parametrize("stored", [pickle.dumps(print), b"cloopfuse.model.settings\nPath\n."])
def test_stored_findings_can_name_only_records(stored):
    with pytest.raises(pickle.UnpicklingError):
        packing.unpack(stored)


def test_git_does_not_see_it_even_inside_the_project(project, monkeypatch):
    git(project, "init", "-q")
    write(project, {"a.py": RUNAWAY})
    monkeypatch.setenv("LOOPFUSE_CACHE_DIR", "cache")
    rules_found()
    assert entries()
    assert git(project, "status", "--porcelain") == "?? a.py\n"


def test_a_cache_that_cannot_be_written_is_no_error(project, monkeypatch):
    write(project, {"a.py": RUNAWAY})
    monkeypatch.setenv("LOOPFUSE_CACHE_DIR", "a.py/cache")
    assert rules_found() == ["unbounded-loop"]


def test_no_cache_writes_nothing(project):
    write(project, {"a.py": RUNAWAY})
    scan(["."], Settings(), cache=False)
    assert not store.cache_folder().exists()


def test_it_is_bounded_and_removes_only_its_own(project, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 3500)
    write(store.cache_folder(), {"notes.txt": "x" * 9000, f"{'0' * 64}.77.part": "left by a killed run"})
    stores = [store.Store(store.digest(number), b"") for number in range(6)]
    for age, one in enumerate(stores):
        for file in store.cache_folder().iterdir():
            if file.name != "origin":
                os.utime(file, (age, file.stat().st_mtime - 10))
        one.write(b"x" * 1000)
    assert [one.read() is not None for one in stores] == [False] * 3 + [True] * 3
    assert len(list(store.cache_folder().iterdir())) == len([*entries(), "notes.txt", "origin", ".gitignore"])


def test_runs_at_once_and_killed_runs_leave_it_right(project):
    write(project, {f"agent{number}.py": RUNAWAY for number in range(20)})
    command = [sys.executable, "-m", "loopfuse", "check", "--format", "json"]
    expected = subprocess.run([*command, "--no-cache"], capture_output=True).stdout
    assert expected.count(b'"unbounded-loop"') == 20
    dying = "import os; from loopfuse.cli import main; os.replace = lambda *_: os._exit(9); main()"
    assert subprocess.run([sys.executable, "-c", dying, "check"]).returncode == 9
    for _ in ("cold", "warm"):
        runs = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
        assert [one.communicate()[0] for one in runs] == [expected] * 3
