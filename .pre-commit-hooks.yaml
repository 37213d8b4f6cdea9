# A change to one file, a deletion or a new lock file can make a loop elsewhere unbounded, so both hooks always look
# at the whole project. The cache makes that quick. `--tracked` is in `entry` because users replace `args`.
- id: loopfuse
  name: loopfuse
  description: Block loops that can call a model for ever.
  entry: loopfuse check --tracked --force-exclude
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"

- id: loopfuse-fix
  name: loopfuse fix
  description: Put a guard round loops that can call a model for ever.
  entry: loopfuse fix --tracked --force-exclude
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
