- id: loopx-verify
  name: loopx skills verify
  description: Stop a commit where the agents' skills are not what loopx-skills.lock says
  entry: loopx skills verify
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
