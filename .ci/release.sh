#!/usr/bin/env bash
# Releases the checked-out commit under the version in pyproject.toml.
#
#   .ci/release.sh REGISTRY/OWNER/NAME
#
# It pushes the Action's image, commits an action.yml that names the image's digest, and pushes that
# commit as the tags vX.Y.Z and vX. The commit is on no branch, so main still builds the Dockerfile.
set -euo pipefail

image=${1:?Give the name of the image, without a tag}
version=v$(sed -n 's/^version = "\(.*\)"$/\1/p' pyproject.toml)
major=${version%%.*}

fail() {
  echo "$1" >&2
  exit 1
}

changes=$(git status --porcelain)
[ -z "$changes" ] || fail "The checkout has changes. Commit or remove them."
released=$(git ls-remote --tags origin "refs/tags/$version")
[ -z "$released" ] || fail "$version is already released. Raise the version in pyproject.toml."
grep --quiet --line-regexp '  image: Dockerfile' action.yml ||
  fail "action.yml already names an image. Release from a branch, not from a release's tag."

docker build --tag "$image:$version" \
  --label "org.opencontainers.image.revision=$(git rev-parse HEAD)" . >&2
docker run --rm "$image:$version" post >&2
docker push "$image:$version" >&2
# Engine 29 also lists local names, which nobody can pull.
pushed=$(docker inspect --format '{{join .RepoDigests "\n"}}' "$image:$version" |
  grep --fixed-strings --max-count 1 "$image@")

git checkout --quiet --detach
sed -i "s|^  image: Dockerfile\$|  image: docker://$pushed|" action.yml
git commit --quiet --message "Release $version" action.yml
git push --quiet --atomic origin "HEAD:refs/tags/$version" "+HEAD:refs/tags/$major"

docker tag "$image:$version" "$image:$major"
docker push "$image:$major" >&2
echo "Released $version as commit $(git rev-parse HEAD), which pulls $pushed."
