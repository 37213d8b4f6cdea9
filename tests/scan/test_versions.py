import pytest
from support.cli import write

from loopfuse.discover.versions import resolve, statements


def pinned(path):
    return resolve(statements(path))


LOCK = """\
[[package]]
name = "Lang_Graph"
version = "0.2.7"
wheels = [
    { url = "https://example.com/a.whl", hash = "sha256:00" },
]

[[package]]
name = "local"
"""


def declares(*requirements):
    return f"[project]\ndependencies = {list(requirements)}\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", LOCK),
        ("poetry.lock", LOCK),
        ("pdm.lock", LOCK.replace("\n", "\r\n")),
        ("pylock.toml", LOCK.replace("[[package]]", "[[packages]]")),
        ("Pipfile.lock", '{"default": {"lang-graph": {"version": "==0.2.7"}, "local": {"path": "."}}}'),
        ("requirements.txt", "\ufefflang.graph[all]==0.2.7 ; os_name == 'nt' \\\n  --hash=sha256:00\n-e .\nopenai"),
        ("dev-requirements.txt", "# lang-graph==9\nlang-graph == 0.2.7  # why\n"),
        ("requirements/base.in", "lang-graph==0.2.7"),
        ("pyproject.toml", declares("lang-graph==0.2.7", "openai>=1")),
        ("pyproject.toml", "[project.optional-dependencies]\nall = ['lang-graph==0.2.7']"),
        ("pyproject.toml", "[dependency-groups]\ndev = [{include-group = 'a'}, 'lang-graph==0.2.7']"),
        ("pyproject.toml", "[tool.poetry.group.dev.dependencies]\nlang-graph = {version = '0.2.7'}\nopenai = '*'"),
        ("app-1.0.dist-info/METADATA", "Name: app\nRequires-Dist: lang-graph (==0.2.7)\n\nRequires-Dist: openai==1"),
    ],
)
def test_each_kind_of_file(project, name, text):
    write(project, {name: text})
    versions = pinned("src/app/agent.py")
    assert versions["lang-graph"] == "0.2.7"
    assert "openai" not in versions


@pytest.mark.parametrize(
    ("allowed", "alone", "locked"),
    [
        ("", None, "0.2.7"),
        (">=0.2", None, "0.2.7"),
        (">=1", None, None),
        (">=0.1,<0.4", "0.3.999", "0.2.7"),
        (">=0.5,<1.0.0", "0.999", "0.999"),
        ("<0.2.5", "0.2.4.999", "0.2.4.999"),
        ("<=0.3", "0.3", "0.2.7"),
        ("~=0.3.1", "0.3.999", "0.3.999"),
        ("==0.2.*", "0.2.999.999", "0.2.7"),
        ("==1.1", "1.1", "1.1"),
    ],
)
def test_a_range_beats_a_lock_that_contradicts_it(project, allowed, alone, locked):
    write(project, {"pyproject.toml": declares(f"lang-graph{allowed}")})
    assert pinned("a.py").get("lang-graph") == alone
    write(project, {"uv.lock": LOCK})
    assert pinned("a.py").get("lang-graph") == locked


@pytest.mark.parametrize(
    ("allowed", "series"),
    [("^0.2.1", "0.2."), ("^1.2", "1.999"), ("~1.2.3", "1.2."), (">= 1 < 3", "2."), ("^1 || ^2", "2.")],
)
def test_poetry_ranges(project, allowed, series):
    write(project, {"pyproject.toml": f"[tool.poetry.dependencies]\ncrewai = '{allowed}'"})
    assert pinned("a.py")["crewai"].startswith(series)


def test_each_project_of_a_monorepo_has_its_own(project):
    write(project, {"uv.lock": LOCK, "member/pyproject.toml": declares("lang-graph")})
    write(project, {"apart/poetry.lock": LOCK.replace("0.2.7", "1.0"), "../requirements.txt": "outside==1"})
    assert pinned("member/a.py") == {"lang-graph": "0.2.7"}
    assert pinned("apart/a.py") == {"lang-graph": "1.0"}


def test_included_requirements_may_go_round(project):
    write(
        project, {"requirements.txt": "-r deps/a.txt\ncrewai>=1", "deps/a.txt": "-r ../requirements.txt\ncrewai==1.2"}
    )
    assert pinned("a.py") == {"crewai": "1.2"}


def test_installed_versions_beat_what_their_neighbours_ask_for(project):
    write(project, {"a-1.0.dist-info/METADATA": "Requires-Dist: b<1", "b-2.0.dist-info/METADATA": ""})
    assert pinned("a/x.py") == {"a": "1.0", "b": "2.0"}


def test_a_broken_file_says_nothing(project):
    write(
        project,
        {"uv.lock": "<<<<<<<", "Pipfile.lock": "[]", "pyproject.toml": "project = 1", "requirements.txt": "a==1"},
    )
    assert pinned("a.py") == {"a": "1"}
