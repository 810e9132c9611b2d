# This Action, as the commit under test has it, on this repository's example agents.
name: agentbench

on:
  pull_request:
  merge_group:
  push:
    branches: ["main"]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
      statuses: write # for the status
    steps:
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          # The head, not the merge commit, so that a bless adds to exactly what was tested.
          ref: ${{ github.event.pull_request.head.sha || github.sha }}
          persist-credentials: false
      - id: agentbench
        uses: ./ # zizmor: ignore[self-repository] actionlint does not know `$/` yet
        with:
          mode: replay
      - if: ${{ !cancelled() && steps.agentbench.outputs.artifact }}
        uses: actions/upload-artifact@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          name: ${{ steps.agentbench.outputs.artifact }}
          path: ${{ steps.agentbench.outputs.report }}
