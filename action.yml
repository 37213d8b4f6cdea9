name: loopfuse
description: Fail the build on Python agent code that can call a model for ever.
branding:
  icon: zap-off
  color: orange

inputs:
  paths:
    description: The files or folders to check, one a line.
    default: .
  working-directory:
    description: The folder to run in.
    default: .
  fail-on:
    description: The least severity that fails the step (error, warning or note). By default the project's setting.
    default: ""
  changed-since:
    description: Leave out the findings that this git ref already had. The checkout needs `fetch-depth` 0.
    default: ""
  config:
    description: A TOML file to read settings from.
    default: ""
  sarif-file:
    description: Also write a SARIF report to this file.
    default: ""
  python-version:
    description: The Python that runs loopfuse, 3.15 or newer. It need not be the project's.
    default: "3.15"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    # -I keeps the checked project's modules off the import path.
    - name: Install loopfuse
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/loopfuse"
        "$RUNNER_TEMP/loopfuse/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    # Inputs reach the script as variables, never as part of its text.
    - name: Run loopfuse
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PATHS: ${{ inputs.paths }}
        FAIL_ON: ${{ inputs.fail-on }}
        CHANGED_SINCE: ${{ inputs.changed-since }}
        CONFIG: ${{ inputs.config }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        arguments=(${FAIL_ON:+"--fail-on=$FAIL_ON"} ${CHANGED_SINCE:+"--changed-since=$CHANGED_SINCE"} ${CONFIG:+"--config=$CONFIG"} --)
        while IFS= read -r path; do
          if [[ -n $path ]]; then arguments+=("$path"); fi
        done <<< "$PATHS"
        if [[ -n $SARIF_FILE ]]; then
          "$RUNNER_TEMP/loopfuse/bin/loopfuse" check --format sarif --exit-zero "--output-file=$SARIF_FILE" "${arguments[@]}"
        fi
        "$RUNNER_TEMP/loopfuse/bin/loopfuse" check --format github "${arguments[@]}"
