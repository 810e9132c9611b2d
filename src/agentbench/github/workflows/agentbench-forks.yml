# Posts the comment and status for forks and Dependabot, whose own runs cannot.
name: agentbench forks

on: # zizmor: ignore[dangerous-triggers] the run's report is read as data, and its code is not checked out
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
__CHECKOUT__
      - uses: __ACTION__
        with:
__IMAGE_INPUTS__
          workflow: agentbench.yml
