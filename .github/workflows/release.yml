# Publishes the Action's image for a tag such as v0.1.0, so that users' jobs need not build it.
# The repository variable IMAGE_REGISTRY holds the host of GitHub's container registry.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency: release

jobs:
  image:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write # to push the image
    env:
      REGISTRY: ${{ vars.IMAGE_REGISTRY }}
    steps:
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          persist-credentials: false
      - name: Check the tag against the package's version
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      - name: Build the image and try it
        run: |
          docker build --tag agentbench \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
          docker run --rm --entrypoint agentbench-post agentbench
      - name: Push it under its full and its major version
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="${REGISTRY:?Set the repository variable IMAGE_REGISTRY}/${GITHUB_REPOSITORY,,}"
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for tag in "$GITHUB_REF_NAME" "${GITHUB_REF_NAME%%.*}"; do
            docker tag agentbench "$image:$tag"
            docker push "$image:$tag"
          done
          # Engine 29 also lists the local name, which nobody can pull.
          pushed=$(docker inspect --format '{{join .RepoDigests "\n"}}' agentbench | grep --fixed-strings "$image@")
          echo "uses: docker://$pushed" >>"$GITHUB_STEP_SUMMARY"
