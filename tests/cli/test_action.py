import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from support.cli import run, write
from support.samples import REPOSITORY, RUNAWAY

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]


def run_step(step, folder, runner, **inputs):
    """Run a step's script as GitHub's runner does."""
    values = {
        f"inputs.{name}": inputs.get(name.replace("-", "_"), spec["default"]) for name, spec in ACTION["inputs"].items()
    }
    values["steps.python.outputs.python-path"] = sys.executable
    variables = {name: values[value.strip("${} ")] for name, value in step["env"].items()}
    variables |= {"RUNNER_TEMP": str(runner), "GITHUB_ACTION_PATH": str(REPOSITORY)}
    return run(folder, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], env=variables)


@pytest.fixture
def runner(tmp_path):
    """As after the step that installs loopfuse."""
    (tmp_path / "loopfuse").symlink_to(Path(sys.executable).parents[1])
    return tmp_path


def test_no_input_is_pasted_into_a_script():
    assert [step["name"] for step in STEPS if "${{" in step.get("run", "")] == []


def test_it_annotates_writes_sarif_and_fails(project, runner, commit):
    commit()
    done = run_step(STEPS[-1], project, runner, sarif_file="out/loopfuse.sarif")
    assert done.returncode == 1
    assert done.stdout.startswith("::error file=agent.py,line=5,")
    assert len(json.loads((project / "out/loopfuse.sarif").read_text())["runs"][0]["results"]) == 1
    assert run_step(STEPS[-1], project, runner, changed_since="main", fail_on="note").returncode == 0


def test_inputs_stay_text(project, runner):
    odd = "--help $(touch ran); `touch ran` *.py"
    write(project, {odd: RUNAWAY})
    done = run_step(STEPS[-1], project, runner, paths=f"{odd}\n\nllm.py\n", sarif_file=f"{odd}.sarif")
    assert f"::error file={odd}," in done.stdout
    assert (project / f"{odd}.sarif").exists()
    for name in ("fail_on", "changed_since", "config"):
        assert run_step(STEPS[-1], project, runner, **{name: f"{odd}x"}).returncode == 2
    assert not (project / "ran").exists()


@pytest.mark.slow
def test_it_installs_itself_without_running_the_projects_modules(project, tmp_path):
    write(project, dict.fromkeys(["venv.py", "pip.py"], "open('ran', 'w')\n"))
    assert [run_step(step, project, tmp_path).returncode for step in STEPS[1:]] == [0, 1]
    assert not (project / "ran").exists()


@pytest.mark.slow
def test_actionlint_accepts_the_action_and_the_documented_workflows(project):
    # actionlint reads only an action's metadata, so its steps are also given to it as a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": STEPS}
    workflows = [yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"check": job}})]
    snippets = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.DOTALL)
    workflows += [re.sub(r"OWNER/loopfuse@\S+", "./", snippet) for snippet in snippets if "runs-on" in snippet]
    assert len(workflows) > 1
    write(project, {f".github/workflows/{number}.yml": text for number, text in enumerate(workflows)})
    shutil.copy(REPOSITORY / "action.yml", project)
    done = run(project, "actionlint")
    assert (done.returncode, done.stdout) == (0, "")
