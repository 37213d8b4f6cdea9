import pytest
from support.cli import findings, loopfuse, write
from support.samples import RUNAWAY, places


def configure(folder, text):
    write(folder, {"pyproject.toml": f"[tool.loopfuse]\n{text}\n"})


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("exlude = []", "no key `exlude`. Did you mean `exclude`?"),
        ("fail_on = 'note'", "Did you mean `fail-on`?"),
        ("limits.step = 5", "tool.loopfuse.limits has no key `step`. Did you mean `steps`?"),
        ("ignore = ['leaky-bond']", "Did you mean `leaky-bound`?"),
        ("severity.leaky_bound = 'note'", "Did you mean `leaky-bound`?"),
        ("severity.leaky-bound = 'off'", 'must be "error", "warning" or "note"'),
        ("per-file-ignores = {'a/' = ['nothing-like-it']}", "no rule `nothing-like-it`"),
        ("exclude = 'tests'", "must be a list of strings"),
        ("limits = 5", "must be a table"),
        ("limits.steps = 0", "above 0"),
        ("limits.steps = true", "whole number"),
        ("max-usd = inf", "finite"),
        ("max-usd = nan", "finite"),
        ("guard-module = 'os; print(1)'", "dotted name"),
        ("guard-module = '../up'", "dotted name"),
        ("select = [", "not valid TOML"),
    ],
)
def test_a_bad_setting_is_an_error_that_names_it(project, text, complaint):
    configure(project, text)
    done = loopfuse(project, "check")
    assert done.returncode == 2
    assert done.stderr.startswith("Error: pyproject.toml")
    assert complaint in done.stderr


def test_a_severity_decides_what_fails(project):
    configure(project, "severity.unbounded-loop = 'warning'")
    assert findings(project)[0]["severity"] == "warning"
    statuses = [loopfuse(project, "check", "--fail-on", level).returncode for level in ("error", "warning", "note")]
    assert statuses == [0, 1, 1]
    configure(project, "severity.unbounded-loop = 'warning'\nfail-on = 'warning'")
    assert loopfuse(project, "check").returncode == 1
    assert loopfuse(project, "check", "--fail-on", "error").returncode == 0


def test_flags_beat_the_file(project):
    configure(project, "ignore = ['unbounded-loop']")
    assert findings(project) == []
    assert findings(project, "--select", "leaky-bound, unbounded-loop")
    assert findings(project, "--extend-select", "unbounded-loop")
    assert findings(project, "--isolated")
    configure(project, "select = ['leaky-bound']\nextend-select = ['unbounded-loop']")
    assert findings(project)
    assert findings(project, "--select", "leaky-bound") == []
    assert findings(project, "--ignore", "unbounded-loop") == []


def test_selecting_a_rule_does_not_hide_an_unreadable_file(project):
    write(project, {"broken.py": "def (:\n"})
    assert places(findings(project, "--select", "leaky-bound")) == [("unreadable-file", "broken.py", 1)]


def test_patterns_start_from_the_settings_file(project):
    configure(
        project, "exclude = ['/app/old/']\nper-file-ignores = {'app/demo_*.py' = ['all'], 'app/' = ['leaky-bound']}"
    )
    write(project, dict.fromkeys(["app/old/a.py", "app/demo_b.py", "app/c.py"], RUNAWAY))
    assert places(findings(project / "app")) == [("unbounded-loop", "c.py", 5)]


def test_a_named_file_is_excluded_only_by_force(project):
    assert findings(project, "--exclude", "agent.py", "agent.py")
    assert findings(project, "--exclude", "agent.py", "--force-exclude", "agent.py") == []


def test_the_nearest_table_above_the_paths_is_used(project):
    configure(project, "severity.unbounded-loop = 'note'")
    configure(project / "own", "severity.unbounded-loop = 'warning'")
    write(project, {"own/a.py": RUNAWAY, "plain/a.py": RUNAWAY, "plain/pyproject.toml": "[project]\nname = 'loopfuse'"})
    assert findings(project, "own/a.py")[0]["severity"] == "warning"
    assert findings(project, "plain")[0]["severity"] == "note"
    assert findings(project, "-", "--stdin-filename", "own/new.py", stdin=RUNAWAY)[0]["severity"] == "warning"


def test_settings_outside_the_repository_are_not_used(project):
    configure(project.parent, "ignore = ['all']")
    assert findings(project)


@pytest.mark.parametrize("header", ["", "[tool.loopfuse]\n"])
def test_a_named_settings_file(project, header):
    write(project, {"ci.toml": f"{header}ignore = ['unbounded-loop']"})
    assert findings(project, "--config", "ci.toml") == []


def test_a_teams_gateway_is_named_but_never_imported(project):
    configure(project, "model-calls = ['gateway.*']")
    write(project, {"agent.py": RUNAWAY.replace("from llm", "from gateway")})
    assert places(findings(project)) == [("unbounded-loop", "agent.py", 5)]
    assert findings(project, "--isolated") == []
