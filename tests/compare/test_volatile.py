import random
import string
import uuid
from datetime import datetime, timedelta

import pytest

from agentbench.compare.policy import Policy
from agentbench.compare.traces import compare, confirm
from tests.support.traces import call, do, kinds, say, trace, user

SOURCE = random.Random(7)
U1, U2, U3, U4 = (str(uuid.UUID(int=SOURCE.getrandbits(128))) for _ in range(4))
THEN = datetime.fromisoformat("2025-03-04T09:15:30.250+00:00")
NOW = datetime.fromisoformat("2026-11-23T17:42:08.500+00:00")


def booking(first, second, used, **meta):
    steps = do(call("make", {"id": first})), do(call("make", {"id": second}))
    return trace(*steps, do(call("pay", id=used)), say(f"Paid {used}."), **meta)


def at(moment, *steps):
    end = moment + timedelta(seconds=3)
    return trace(*steps, recordedAt=moment.isoformat(), finishedAt=end.isoformat())


@pytest.mark.parametrize("meta", [{}, {"volatile": [U1, U2]}])
@pytest.mark.parametrize("policy", ["standard", "actions"])
def test_fresh_ids_are_matched_one_to_one(meta, policy):
    before = booking(U1, U2, U1, **meta)
    found = compare(before, booking(U3, U4, U3), Policy(policy=policy))
    assert (found.identical, found.ignored) == (True, 2)
    assert "argument_changed" in kinds(before, booking(U3, U4, U4), policy)


def test_with_evidence_a_changed_constant_is_drift():
    assert kinds(booking(U1, U2, U1, volatile=[U1]), booking(U3, U4, U3)) == ["result_changed"]


def test_a_constant_in_the_place_of_a_fresh_id_is_drift():
    before = booking(U1, U2, U1, volatile=[U1])
    assert kinds(before, booking(U2, U2, U2)) != []


def test_without_evidence_a_uuid_that_no_tool_returned_is_a_constant():
    assert kinds(trace(do(call("a", id=U1))), trace(do(call("a", id=U2)))) == ["argument_changed"]
    before, after = (trace(do(call("a", {"id": u}, id=u))) for u in (U1, U2))
    assert kinds(before, after) == ["argument_changed", "result_changed"]


def test_strict_and_user_steps_know_no_volatile_values():
    assert kinds(booking(U1, U2, U1), booking(U3, U4, U3), "strict") != []
    assert kinds(trace(user(U1), volatile=[U1]), trace(user(U2))) == ["input_changed"]


def test_a_fresh_id_may_be_a_key():
    before = trace(do(call("a", {U1: 1, "n": 2})), volatile=[U1])
    assert kinds(before, trace(do(call("a", {U2: 1, "n": 2})))) == []
    assert kinds(before, trace(do(call("a", {U2: 5, "n": 2})))) == ["result_changed"]


def test_one_step_before_many_with_fresh_ids_is_one_difference():
    def run(extra):
        fresh = [uuid.UUID(int=SOURCE.getrandbits(128)).hex for _ in range(300)]
        steps = [do(call("make", {"id": id}, n=n)) for n, id in enumerate(fresh)]
        return [*extra, *steps], fresh

    steps, fresh = run([])
    after = trace(*run([do(call("make", "no", n=-1))])[0])
    assert kinds(trace(*steps, volatile=fresh), after) == ["step_added"]


def _token(alphabet, length):
    return "".join(SOURCE.choices(alphabet, k=length))


@pytest.mark.parametrize(
    "generate",
    [
        lambda: _token("0123456789abcdef", 32),
        lambda: _token("0123456789abcdef", 12),
        lambda: "ord_" + _token(string.ascii_letters + string.digits, 14),
        lambda: "TCK-" + _token("0123456789ABCDEF", 6),
        lambda: f"ticket-{SOURCE.randrange(1000, 999999)}",
        lambda: _token(string.ascii_letters + string.digits + "-_", 43),
        lambda: f"order-{uuid.UUID(int=SOURCE.getrandbits(128))}",
    ],
)
def test_ids_that_the_confirming_run_finds_never_fail_a_later_run(generate):
    def run(**meta):
        return trace(do(call("make", {"id": (id := generate())})), say(f"It is {id}."), **meta)

    for _ in range(200):
        first = run()
        found, volatile = confirm(first, run(), Policy())
        assert found.differences == ()
        assert kinds(first.model_copy(update={"meta": {"volatile": volatile}}), run()) == []


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("$12345678", "$87654321"),
        ("approved", "declined"),
        ("ord_8f3k2j9x", "ref_8f3k2j9y"),
        ("took 123456ms", "took 654321ms"),
        ("2031-01-01", "2031-01-02"),
    ],
)
def test_what_is_no_id_is_not_found_volatile(first, second):
    assert not confirm(trace(say(first)), trace(say(second)), Policy())[0].identical


@pytest.mark.parametrize(
    "spell",
    [
        datetime.isoformat,
        datetime.ctime,
        datetime.timestamp,
        lambda moment: int(moment.timestamp() * 1000),
        lambda moment: f"今天是{moment.year}年{moment.month}月{moment.day}日。",
        lambda moment: f"{moment:%Y-%m-%d %H:%M:%S},{moment.microsecond // 1000} INFO sent",
        lambda moment: f"at {int(moment.timestamp())}.",
        *(
            lambda moment, form=form: moment.strftime(form)
            for form in (
                *("%Y-%m-%d", "%Y/%m/%d", "%m/%d/%Y", "%d.%m.%Y", "%B %d, %Y", "%d %B %Y", "%b %d"),
                *("%A, %B %d, %Y", "Today is %A.", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M", "%B %Y"),
                *("%H:%M:%S", "%I:%M %p", "%a, %d %b %Y %H:%M:%S GMT", "INV-%Y%m%d-1"),
                *("%Y%m%dT%H%M%SZ", "%B %d, %Y at %I:%M %p", "%Y-%m-%dT15:00:00"),
                *("out_%Y-%m-%d_%H-%M-%S.txt", "%Y-%m-%d (%a)", "sales-%Y-%m.csv"),
            )
        ),
    ],
)
def test_each_run_s_own_time_passes_and_another_time_does_not(spell):
    def run(clock, shown):
        return at(clock, do(call("log", when=spell(shown))))

    assert kinds(run(THEN, THEN), run(NOW, NOW)) == []
    other = NOW + timedelta(days=40, hours=1)
    assert kinds(run(THEN, THEN), run(NOW, other)) == ["argument_changed"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2025-03-04T15:00:00", "2026-11-23T16:00:00"),
        ("2027-01-01T09:15:30", "2027-01-01T17:42:08"),
        ("2025-03-05", "2026-11-24"),
        ("2025-03-04", "November 23, 2026"),
        ("2025-03-04 09:15:30,500 USD", "2026-11-23 17:42:08,600 USD"),
    ],
)
def test_a_meeting_at_another_time_is_drift(before, after):
    assert kinds(at(THEN, say(before)), at(NOW, say(after))) == ["reply_changed"]


def test_a_time_without_a_clock_on_both_sides_is_a_constant():
    assert kinds(trace(say(THEN.isoformat())), at(NOW, say(NOW.isoformat()))) == ["reply_changed"]


def test_a_time_is_read_in_its_own_zone_or_the_run_s():
    assert (
        kinds(at(THEN, say("2025-03-04T10:15:31+01:00")), at(NOW, say("2026-11-23T18:42:09+01:00")))
        == []
    )
    tokyo = datetime.fromisoformat("2026-11-24T02:42:08+09:00")
    assert kinds(at(THEN, say("2025-03-04")), at(tokyo, say("2026-11-24"))) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (int(THEN.timestamp()), int(NOW.timestamp() * 1000)),
        (f"at {THEN.timestamp():.0f}", f"at {NOW.timestamp() * 1000:.0f}"),
        (THEN.isoformat(), NOW.replace(tzinfo=None).isoformat()),
    ],
)
def test_now_in_another_unit_or_without_its_zone_is_drift(before, after):
    old, new = at(THEN, do(call("log", at=before))), at(NOW, do(call("log", at=after)))
    assert kinds(old, new) == ["argument_changed"]


@pytest.mark.parametrize(
    ("then", "before", "after", "found"),
    [
        (THEN, "4/3/2025", "23/11/2026", []),
        (THEN, "03/04/25", "11/23/26", []),
        (THEN, "04/03/2025", "11/23/2026", ["reply_changed"]),
        (NOW, "11/23/2026", "23/11/2026", ["reply_changed"]),
        (THEN.replace(day=3), "03/03/2025", "11/23/2026", []),
        (THEN.replace(day=3), "03/03/2025", "23/11/2026", []),
    ],
)
def test_today_with_day_and_month_swapped_is_drift(then, before, after, found):
    assert kinds(at(then, say(before)), at(NOW, say(after))) == found


def test_the_nil_uuid_is_no_fresh_one():
    before = trace(do(call("pay", key=U1)), volatile=[U1])
    assert kinds(before, trace(do(call("pay", key=str(uuid.UUID(int=0)))))) == ["argument_changed"]


@pytest.mark.parametrize(("code", "word"), [("8MFWQM", "MLTQVS"), ("ord_bt2hrcsn", "ord_rlvqsdaj")])
def test_a_code_with_no_digit_is_an_id_only_on_the_evidence_of_its_own_run(code, word):
    for first, second in ((code, word), (word, code)):
        found, volatile = confirm(trace(say(first)), trace(say(second)), Policy())
        assert (found.identical, volatile) == (True, [first])
    before = trace(say(code), volatile=[code])
    assert kinds(before, trace(say(word), volatile=[word])) == []
    assert kinds(before, trace(say(word))) == ["reply_changed"]


@pytest.mark.parametrize("policy", ["standard", "actions"])
def test_ids_that_an_ignored_tool_returns_are_still_matched_one_to_one(policy):
    before = booking(U1, U2, U1, volatile=[U1, U2])
    assert kinds(before, booking(U3, U4, U3), policy, ignore_tools=["make"]) == []
    assert "argument_changed" in kinds(before, booking(U3, U4, U4), policy, ignore_tools=["make"])


def test_an_ignored_tool_may_list_known_ids_in_any_order_and_be_called_more_often():
    def run(first, second, listed, **meta):
        made = do(call("make", first)), do(call("make", second))
        return trace(*made, do(call("list", listed)), do(call("pay", id=first)), **meta)

    before = run(U1, U2, [U1, U2], volatile=[U1, U2])
    assert kinds(before, run(U3, U4, [U4, U3]), ignore_tools=["list"]) == []
    once = trace(do(call("make", {"id": U1})), do(call("pay", id=U1)), say(f"Paid {U1}."))
    assert kinds(once, booking(U3, U4, U4), ignore_tools=["make"]) == []
