# shellcheck shell=sh
# What the manual's pages take for granted, and the steps in their `replay` comments.

export GIT_AUTHOR_DATE=2030-01-31T09:00:00Z GIT_COMMITTER_DATE=2030-01-31T09:00:00Z

skill() {
  mkdir -p "$1"
  printf '%s\n' --- "name: ${1##*/}" "description: How to make ${1##*/}." --- \
    'Heat the water to 100 degrees.' 'Pour it in.' 'Wait three minutes.' >"$1/SKILL.md"
}

# The author of acme/skills tags a release, each after the first with cooler tea.
release() (
  cd ~/hub/acme/skills || exit
  [ "$1" = v1.0.0 ] || sed -i s/100/80/ skills/tea/SKILL.md
  git add . && git commit -qm "$1" && git tag "$1"
)

# The project `app`, on a machine with Claude Code, where GitHub is a folder.
set_the_stage() {
  git config --global user.name Tester
  git config --global user.email tester@example.invalid
  git config --global init.defaultBranch main
  git config --global "url.file://$HOME/hub/.insteadOf" https://github.com/
  git init -q app && git init -q hub/acme/skills && ln -s skills hub/acme/skills.git && mkdir .claude
  skill hub/acme/skills/skills/tea && skill hub/acme/skills/skills/coffee && release v1.0.0
}

# A skill and a goal, as the Python LoopX leaves them.
python_loopx() {
  skill ~/.codex/skills/loopx
  echo '<!-- loopx-managed-slash-command:v1 command=/loopx -->' >>~/.codex/skills/loopx/SKILL.md
  mkdir .loopx
  echo '{"goals": [{"id": "parser", "state_file": ".loopx/state.md"}]}' >.loopx/registry.json
  printf '%s\n' 'objective: Ship the parser' '## Agent Todo' '- [x] Write the lexer' \
    '- [ ] Write the AST' '  <!-- loopx:todo todo_id=todo_03c15a6c7521 claimed_by=ann -->' >.loopx/state.md
}
