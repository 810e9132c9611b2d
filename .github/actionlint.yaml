paths:
  .github/workflows/*.yml:
    ignore:
      # actionlint looks for the post-entrypoint in the repository. The Dockerfile puts it in the image.
      - 'file "/usr/local/bin/agentbench-post" does not exist'
