paths:
  .github/workflows/*.yml:
    ignore:
      # actionlint looks for the entrypoints in the repository. The Dockerfile puts them in the image.
      - 'file "/usr/local/bin/agentbench-(action|post)" does not exist'
