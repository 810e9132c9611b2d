# Releases the version in pyproject.toml, so that users' jobs pull the Action's image and build nothing.
# The repository variable IMAGE_REGISTRY holds the host of GitHub's container registry.
name: Release

on: workflow_dispatch

permissions: {}

concurrency: release

jobs:
  release:
    runs-on: ubuntu-latest
    permissions:
      contents: write # to push the tags
      packages: write # to push the image
    steps:
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          persist-credentials: true # to push the tags
      - env:
          REGISTRY: ${{ vars.IMAGE_REGISTRY }}
          TOKEN: ${{ github.token }}
        run: |
          image="${REGISTRY:?Set the repository variable IMAGE_REGISTRY}/${GITHUB_REPOSITORY,,}"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          git config user.name "$GITHUB_ACTOR"
          git config user.email "$GITHUB_ACTOR@users.noreply.github.com"
          .ci/release.sh "$image" >>"$GITHUB_STEP_SUMMARY"
