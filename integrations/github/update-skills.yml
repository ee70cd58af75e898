# A recipe: each Monday, one pull request that updates the project's skills.
# Copy it to .github/workflows/, and put loopx's repository and a tag in place of OWNER/loopx@TAG.
# The repository's settings must let Actions create pull requests.
name: Update skills

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

jobs:
  update:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/loopx@TAG
      - name: Update, and open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          loopx skills update --merge --summary "$RUNNER_TEMP/summary.md"
          git diff --quiet -- loopx-skills.lock && exit 0
          git switch --force-create update-skills
          git add --all
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message 'Update the skills'
          git push --force origin update-skills
          gh pr create --title 'Update the skills' --body-file "$RUNNER_TEMP/summary.md" ||
            gh pr edit --body-file "$RUNNER_TEMP/summary.md"
