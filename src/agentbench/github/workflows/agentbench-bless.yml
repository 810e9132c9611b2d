# Commits the reviewed files on `/bless` or the label. It runs none of the pull request's code.
name: agentbench bless

on: # zizmor: ignore[dangerous-triggers] none of the pull request's code runs here
  issue_comment:
    types: [created]
  pull_request:
    types: [labeled]

permissions: {}

jobs:
  bless:
    if: >-
      github.event.label.name == 'agentbench:bless' || (github.event.issue.pull_request &&
      (startsWith(github.event.comment.body, '/bless') ||
      startsWith(github.event.comment.body, '/agentbench bless')))
    runs-on: ubuntu-latest
    # On the job, so that other comments cannot displace a bless that is waiting.
    concurrency: agentbench-bless-${{ github.event.issue.number || github.event.number }}
    permissions:
      actions: read # to download the reviewed report
      contents: write # to commit it
      pull-requests: write # for the comment, reaction and label
      statuses: write # for the new commit's status
    steps:
__CHECKOUT__
      - uses: __ACTION__
        with:
__IMAGE_INPUTS__
          workflow: agentbench.yml
