"""The operations of the fake GitHub, each with the permission that the real one asks for."""

import base64
import hashlib
import re
from dataclasses import dataclass, field

ROUTES = []
_MAX_COMMENT = 65_536
_MAX_GRAPHQL_TEXT = 512_000


@dataclass
class Reply(Exception):
    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


def refuse(status, message):
    raise Reply(status, {"message": message})


def route(method, template, permission=None):
    """`template` is the operation's path in GitHub's OpenAPI description, after the repository."""
    pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template).replace("ref>[^/]+", "ref>.+")

    def register(handler):
        ROUTES.append((method, template, re.compile(pattern), permission, handler))
        return handler

    return register


def _page(hub, request, items, key=None):
    size = min(int(request.query.get("per_page", 30)), 100)
    page = int(request.query.get("page", 1))
    shown = items[(page - 1) * size : page * size]
    headers = {}
    if page * size < len(items):
        query = "&".join(f"{k}={v}" for k, v in (request.query | {"page": page + 1}).items())
        headers["Link"] = f'<{hub.api_url}{request.path}?{query}>; rel="next"'
    return Reply(200, {"total_count": len(items), key: shown} if key else shown, headers)


def _by_id(items, identifier):
    found = next((item for item in items if item["id"] == int(identifier)), None)
    return found or refuse(404, "Not Found")


@route("GET", "/collaborators/{username}/permission")
def permission(hub, request, username):
    role = hub.roles.get(username) or refuse(404, f"{username} is not a user")
    coarse = {"maintain": "write", "triage": "read"}.get(role, role)
    return Reply(200, {"permission": coarse, "role_name": role})


@route("GET", "/pulls/{pull_number}", "pull-requests")
def pull(hub, request, pull_number):
    return Reply(200, hub.pull_json(hub.pulls[int(pull_number)]))


@route("GET", "/pulls", "pull-requests")
def pulls(hub, request):
    found = [hub.pull_json(p) for p in hub.pulls.values() if p.state == request.query["state"]]
    return _page(hub, request, [p for p in found if p["head"]["label"] == request.query["head"]])


@route("GET", "/issues/{issue_number}/comments", "pull-requests")
def comments(hub, request, issue_number):
    return _page(hub, request, hub.pulls[int(issue_number)].comments)


def _checked_body(request):
    if len(request.body["body"]) > _MAX_COMMENT:
        refuse(422, "Body is too long (maximum is 65536 characters)")
    return request.body["body"]


@route("POST", "/issues/{issue_number}/comments", "pull-requests")
def create_comment(hub, request, issue_number):
    pull = hub.pulls[int(issue_number)]
    return Reply(201, hub.comment(pull, _checked_body(request), request.token.login))


def _all_comments(hub):
    return [comment for pull in hub.pulls.values() for comment in pull.comments]


@route("PATCH", "/issues/comments/{comment_id}", "pull-requests")
def edit_comment(hub, request, comment_id):
    comment = _by_id(_all_comments(hub), comment_id)
    comment.update(body=_checked_body(request), updated_at=hub.now())
    return Reply(200, comment)


@route("DELETE", "/issues/comments/{comment_id}", "pull-requests")
def delete_comment(hub, request, comment_id):
    comment = _by_id(_all_comments(hub), comment_id)
    for pull in hub.pulls.values():
        pull.comments[:] = [other for other in pull.comments if other is not comment]
    return Reply(204)


@route("POST", "/issues/comments/{comment_id}/reactions", "pull-requests")
def react(hub, request, comment_id):
    _by_id(_all_comments(hub), comment_id)
    hub.reactions[int(comment_id)].add(request.body["content"])
    return Reply(201, {"id": hub.next_id(), "content": request.body["content"]})


@route("DELETE", "/issues/{issue_number}/labels/{name}", "pull-requests")
def remove_label(hub, request, issue_number, name):
    labels = hub.pulls[int(issue_number)].labels
    if name not in labels:
        refuse(404, "Label does not exist")
    labels.remove(name)
    return Reply(200, [{"name": label} for label in labels])


@route("POST", "/statuses/{sha}", "statuses")
def create_status(hub, request, sha):
    description = request.body.get("description") or ""
    if len(description) > 140 or any(ord(character) > 0xFFFF for character in description):
        refuse(422, "Validation Failed: description")
    if not hub.repository.resolve(f"{sha}^{{commit}}"):
        refuse(422, f"No commit found for SHA: {sha}")
    hub.statuses[sha].insert(0, request.body | {"creator": {"login": request.token.login}})
    return Reply(201, hub.statuses[sha][0])


@route("GET", "/commits/{ref}/statuses", "statuses")
def statuses(hub, request, ref):
    return _page(hub, request, hub.statuses[ref])


@route("GET", "/git/ref/{ref}", "contents")
def reference(hub, request, ref):
    sha = hub.repository.resolve(f"refs/{ref}") or refuse(404, "Not Found")
    return Reply(200, {"ref": f"refs/{ref}", "object": {"type": "commit", "sha": sha}})


@route("GET", "/git/trees/{tree_sha}", "contents")
def tree(hub, request, tree_sha):
    recursive = "recursive" in request.query
    entries = hub.repository.tree(tree_sha, recursive=recursive)
    truncated = recursive and len(entries) > hub.tree_limit
    shown = entries[: hub.tree_limit] if truncated else entries
    return Reply(200, {"sha": tree_sha, "tree": shown, "truncated": truncated})


@route("GET", "/git/blobs/{file_sha}", "contents")
def blob(hub, request, file_sha):
    [data] = hub.repository.blobs([file_sha])
    content = base64.encodebytes(data).decode()
    return Reply(200, {"sha": file_sha, "encoding": "base64", "content": content})


@route("GET", "/compare/{basehead}", "contents")
def compare(hub, request, basehead):
    base, head = (hub.repository.resolve(ref) for ref in basehead.split("..."))
    return Reply(200, {"merge_base_commit": {"sha": hub.repository.merge_base(base, head)}})


@route("GET", "/actions/runs/{run_id}", "actions")
def run(hub, request, run_id):
    return Reply(200, _by_id(hub.runs, run_id))


@route("GET", "/actions/runs/{run_id}/artifacts", "actions")
def artifacts(hub, request, run_id):
    run = _by_id(hub.runs, run_id)
    listed = [
        {key: value for key, value in artifact.items() if key != "zip"}
        for artifact in hub.artifacts
        if artifact["workflow_run"]["id"] == run["id"]
        and request.query.get("name", artifact["name"]) == artifact["name"]
    ]
    return _page(hub, request, listed, "artifacts")


@route("GET", "/actions/artifacts/{artifact_id}/{archive_format}", "actions")
def download(hub, request, artifact_id, archive_format):
    if _by_id(hub.artifacts, artifact_id)["expired"]:
        refuse(410, "Artifact has expired")
    return Reply(302, headers={"Location": f"{hub.url}/storage/{artifact_id}?sig=signature"})


def storage(hub, request):
    """Stands for another host, which must never be sent the token."""
    assert request.token is None, "the token was sent to the artifact store"
    return Reply(200, _by_id(hub.artifacts, request.path.rpartition("/")[2])["zip"])


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def graphql(hub, request):
    query, variables = request.body["query"], request.body["variables"]
    if "viewer" in query:
        return Reply(200, {"data": {"viewer": {"login": request.token.login}}})
    mutation = "createCommitOnBranch" in query
    if not request.token.allows("contents", write=mutation):
        return _graphql_error("FORBIDDEN", "Resource not accessible by integration")
    if mutation:
        return _create_commit(hub, request.token, variables["input"])
    assert f"{variables['owner']}/{variables['name']}" == hub.name
    wanted = dict(re.findall(r'(\w+): object\(oid: "(\w+)"\)', query))
    found = map(_blob_text, hub.repository.blobs(list(wanted.values())))
    return Reply(200, {"data": {"repository": dict(zip(wanted, found, strict=True))}})


def _blob_text(data):
    return {"text": None if b"\0" in data else data[:_MAX_GRAPHQL_TEXT].decode(errors="replace")}


def _create_commit(hub, token, given):
    assert set(given) == {"branch", "expectedHeadOid", "message", "fileChanges"}
    assert given["branch"]["repositoryNameWithOwner"] == hub.name
    branch, changes = given["branch"]["branchName"], given["fileChanges"]
    head = hub.repository.resolve(f"refs/heads/{branch}")
    if head != given["expectedHeadOid"]:
        expected = given["expectedHeadOid"]
        return _graphql_error("STALE_DATA", f'Expected branch to point to "{expected}"')
    if branch in hub.protected:
        return _graphql_error("BRANCH_PROTECTION_RULE_VIOLATION", "protected branch")
    present = {entry["path"] for entry in hub.repository.tree(head)}
    files = {item["path"]: None for item in changes["deletions"]}
    assert set(files) <= present, "GitHub refuses to delete a file that is not there"
    assert not set(files) & {item["path"] for item in changes["additions"]}
    files |= {item["path"]: base64.b64decode(item["contents"]) for item in changes["additions"]}
    message = "{headline}\n\n{body}".format(**given["message"])
    sha = hub.repository.commit(branch, files, message=message)
    hub.committers[sha] = token.login
    return Reply(200, {"data": {"createCommitOnBranch": {"commit": {"oid": sha}}}})


def _graphql_error(kind, message):
    return Reply(200, {"data": None, "errors": [{"type": kind, "message": message}]})
