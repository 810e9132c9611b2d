# Posts the comment and status for forks and Dependabot, whose own runs cannot.
name: agentbench forks

on: # zizmor: ignore[dangerous-triggers] the report is read as data, by the default branch's Action
  workflow_run:
    workflows: [agentbench]
    types: [completed]

permissions: {}

jobs:
  post:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      (github.event.workflow_run.head_repository.id != github.event.repository.id ||
      github.event.workflow_run.actor.login == 'dependabot[bot]')
    runs-on: ubuntu-latest
    permissions:
      actions: read # to download the report
      contents: read
      pull-requests: write # for the comment
      statuses: write # for the status
    steps:
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] actionlint does not know `$/` yet
        with:
          workflow: agentbench.yml
