name: CI

on:
  pull_request:
  merge_group:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  lint:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          persist-credentials: false
      - run: make lint
      - uses: docker://rhysd/actionlint:1.7.12 # zizmor: ignore[unpinned-uses] has no token or secret

  # The runner's own Docker engine is used. Tests of outside data are skipped, as it is not here.
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", target: test-all }
          - { python: "3.11", target: test-lowest }
          - { python: "3.14", target: test }
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v6 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          node-version: 22
      - run: make demo
      - run: make "$TARGET"
        env:
          TARGET: ${{ matrix.target }}
          DOCKER_HOST: unix:///var/run/docker.sock
