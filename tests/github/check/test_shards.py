import json
import zipfile
from io import BytesIO

from tests.support.action import DRIFTED_FILES, SHOP, perform, say
from tests.support.fake_github_jobs import pushed


def shards(job, *indexes, **inputs):
    return [perform(job.sibling(), shard=f"{index}/2", **inputs) for index in indexes]


def merge(job, done, **inputs):
    """As actions/download-artifact lays them out: a lone artifact has no folder of its own."""
    last = job.sibling(checkout=False)
    for shard in done:
        folder = last.workspace / "shards" / (shard.artifact["name"] if len(done) > 1 else "")
        zipfile.ZipFile(BytesIO(shard.artifact["zip"])).extractall(folder)
    return perform(last, reports="shards", **inputs)


def test_shards_post_nothing_and_merge_into_one_report_to_bless(hub, pull):
    job, start = pushed(hub, pull), hub.head(pull)
    done = shards(job, 1, 2)
    assert [d.artifact["name"] for d in done] == ["agentbench-shard-1-1", "agentbench-shard-2-1"]
    assert [shard.writes for shard in done] == [[], []]
    assert not any("/bless" in shard.job.summary for shard in done)

    merged = merge(job, done)
    assert (merged.code, merged.outputs["cases"], len(pull.posted)) == (1, "3", 1)
    assert say(hub, pull, f"/bless {merged.review_id}").code == 0
    assert hub.repository.changed(start, "feature") == DRIFTED_FILES
    assert hub.state(pull) == "success"


def test_a_missing_or_broken_shard_is_red_until_its_newest_attempt_is_in(hub, shop_files):
    hub.repository.commit("green", {f"{SHOP}/notes.md": "Hello"})
    pull = hub.open_pull("green")
    job = pushed(hub, pull)
    first, broken = shards(job, 1), shards(job, 2, agents="nobody")
    for done in ([], first, first + broken):
        assert merge(job, done).code == 2
        assert hub.state(pull) == "error"

    merged = merge(job, first + broken + shards(job.again(), 2))
    assert (merged.code, hub.state(pull)) == (0, "success")
    assert merged.artifact["name"] == "agentbench-2"
    assert json.loads(merged.files["result.json"])["shard"] is None


def test_shards_of_another_run_or_mode_are_not_merged(hub, pull):
    job = pushed(hub, pull)
    live = shards(job, 1, mode="live", env={"OPENAI_API_KEY": "unused"})
    assert "Give it the shards' mode" in merge(job, live).log
    assert "not a shard of this check, run and commit" in merge(pushed(hub, pull), live).log
    assert hub.state(pull) == "error"
