name: loopx
description: Install loopx, restore a project's agent skills from its lock file, and verify them
inputs:
  version:
    description: The tag of the loopx release, or `latest`; by default the action's own tag
    default: ""
  repository:
    description: The repository with the releases; by default this action's own
    default: ""
  release-url:
    description: A folder with a release's files, instead of a repository
    default: ""
  project:
    description: The folder with `loopx-skills.lock`
    default: .
  sync:
    description: With `false`, only verify, for a project that commits its skills
    default: "true"
  strict:
    description: Also fail on a skill that is not in the lock file
    default: "false"
runs:
  using: composite
  steps:
    - shell: bash
      run: '/bin/bash "$GITHUB_ACTION_PATH/integrations/github/action.sh"'
      env:
        LOOPX_REF: ${{ inputs.version }}
        ACTION_REF: ${{ github.action_ref }}
        LOOPX_REPO: ${{ inputs.repository || github.action_repository }}
        LOOPX_RELEASE_URL: ${{ inputs.release-url }}
        INPUT_PROJECT: ${{ inputs.project }}
        INPUT_SYNC: ${{ inputs.sync }}
        INPUT_STRICT: ${{ inputs.strict }}
