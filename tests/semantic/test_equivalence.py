import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentbench.semantic.equivalence import why_different
from tests.support.entailment import default_model


class ModelNeededError(Exception):
    pass


def by_guards(old, new):
    def load():
        raise ModelNeededError

    try:
        return why_different(old, new, load)
    except ModelNeededError:
        return "undecided"


def by_model(old, new):
    return why_different(old, new, default_model)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("I have refunded it.", "I will refund it.", "“have refunded” became “will refund”"),
        ("It was sent.", "It is being sent.", "“was sent” became “is being sent”"),
        ("Order confirmed.", "Order will be confirmed.", "“confirmed” became “will be confirmed”"),
        ("You must sign.", "You can sign.", "“must sign” became “can sign”"),
        ("The lift is broken.", "The lift was broken.", "“is broken” became “was broken”"),
        ("I'll escalate the ticket.", "I passed the ticket on.", "“will escalate” became"),
        ("It may help.", "It helps.", "the hedge “may” was removed"),
        ("Ann pays Bo.", "Bo pays Ann.", "the roles in “Ann pays Bo” are reversed"),
        ("Ann paid Bo.", "Ann was paid by Bo.", "the roles in “Ann paid Bo” are reversed"),
        ("We'll call you.", "You'll call us.", "are reversed"),
        ("A train to Oslo.", "A train from Oslo.", "“to Oslo” became “from Oslo”"),
        ("It fell to 2%.", "It fell by 2%.", "“to 2” became “by 2”"),
        ("Open except Monday.", "Open, including Mondays.", "“except Monday” became"),
        ("Bring ID and a photo.", "Bring ID or a photo.", "“id and photo” became “id or photo”"),
        ("Bring:\n- keys\n- cash", "Bring keys or cash.", "only one of them gives the choice"),
        ("1. Save it\n2. Quit", "1. Quit\n2. Save it", "“Save it” and “Quit” changed order"),
        ("Save it. Then quit.", "Quit. Then save it.", "changed order"),
        (
            "# Fixed\n- login\n- export\n# Broken\n- search",
            "# Fixed\n- login\n# Broken\n- export\n- search",
            "“export” moved from “Fixed” to “Broken”",
        ),
        (
            "The lamp is here. It is red. The desk is late. It is blue.",
            "The lamp is here. It is blue. The desk is late. It is red.",
            "“It is red.” moved from “The lamp is here.” to “The desk is late.”",
        ),
        (
            "Is it approved? Yes. Is it blocked? No.",
            "Is it approved? No. Is it blocked? Yes.",
            "“Yes.” moved from “Is it approved?” to “Is it blocked?”",
        ),
        (
            "Can I go?\n\nAsk Ann first.\n\nMust I go?\n\nNot before noon.",
            "Can I go?\n\nNot before noon.\n\nMust I go?\n\nAsk Ann first.",
            "“Ask Ann first.” moved from “Can I go?” to “Must I go?”",
        ),
        (
            "- Is it paid?\n  - Yes\n- Is it sent?\n  - Yes\n- Is it late?\n  - No",
            "- Is it paid?\n  - Yes\n- Is it sent?\n  - No\n- Is it late?\n  - Yes",
            "moved from “Is it sent?”",
        ),
        (
            "I checked the lamp. Shipped. I checked the desk. Cancelled.",
            "I checked the lamp. Cancelled. I checked the desk. Shipped.",
            "“Shipped.” moved from “I checked the lamp.” to “I checked the desk.”",
        ),
        (
            "The lamp is here.\n\nIt is red.\n\nThe desk is late.\n\nIt is blue.",
            "The lamp is here.\n\nIt is blue.\n\nThe desk is late.\n\nIt is red.",
            "“It is red.” moved from “The lamp is here.” to “The desk is late.”",
        ),
        (
            "- tea: $2\n- pie: $2\n- jam: $3",
            "- tea: $2\n- pie: $3\n- jam: $3",
            "“pie: $2” became “pie: $3”",
        ),
        ("```\nrm a\n```", "```\nrm -r a\n```", "the code “rm a” became “rm -r a”"),
        ("```\nif a:\n  b\n```", "```\nif a:\nb\n```", "the code “  b” became “b”"),
        ("Run it.", "Run it.\n```\nls\n```", "a code block was added"),
        ("- fee: $5", "- fee: $5\n- fee: $5", "“fee: $5” went from 1 to 2 times"),
        ("You are owed $5.", "You owe $5.", "“You are owed” became “You owe”"),
        ("I cannot reach the shop.", "The shop cannot reach me.", "are reversed"),
        ("It was passed on to the chef.", "It was passed on by the chef.", "“by the chef”"),
        ("Never mix them.", "Rarely mix them.", "the hedge “rarely” was added"),
        (
            "`a` edits the list in place, while `b` returns a new copy.",
            "`a` gives a new copy, while `b` changes the list in place.",
            "“`a` edits the list in place” became “`b` changes the list in place”",
        ),
        ("Of course!", "Sorry.", "neither states anything, and assent became regret"),
        ("Thanks!", "", "thanks became nothing"),
        ("Hi Ana! It shipped.", "Hi Eva! It shipped.", "the name “Ana” became “Eva”"),
        # What Markdown would swallow.
        ("42.", "43.", "the amount “42” became “43”"),
        ("1999. A good year.", "1998. A good year.", "“1999” became “1998”"),
        (">5 days", "5 days", "the sign “>” is missing"),
        ("|a|\n|-|\n|b|yes|", "|a|\n|-|\n|b|no|", "too deeply nested to judge: “no”"),
        ("> " * 30 + "yes", "> " * 30 + "no", "too deeply nested to judge: “no”"),
        ("[a]: https://a.example", "[a]: https://b.example", "the address"),
        ("word " * 500 + "yes", "word " * 500 + "no", "too long"),
        ("*a " * 1500 + "b* " * 1500, "*a " * 1500 + "c* " * 1500, "too deeply nested"),
    ],
    ids=lambda value: value[:20],
)
def test_a_guard_names_the_change_without_the_model(old, new, reason):
    assert reason in by_guards(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I refunded it.", "It has been refunded."),
        ("It should arrive soon.", "It will arrive soon."),
        ("Ann paid Bo.", "Bo was paid by Ann."),
        ("We take cash or cards.", "We take cards or cash."),
        ("No pets or bikes.", "Pets and bikes are not allowed."),
        ("1. Save it\n2. Quit", "Save it and then quit."),
    ],
)
def test_the_guards_leave_a_rewording_to_the_model(old, new):
    assert by_guards(old, new) == "undecided"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("It's **done**. It shipped.", "Sure! It is done.\n\nIt shipped. Have a nice day!"),
        ("Hi! How can I help?", "Hello, what can I do for you today?"),
        ("Sure! Votre commande est prête.", "Votre commande est prête."),
    ],
)
def test_markup_and_courtesy_need_no_model(old, new):
    assert by_guards(old, new) is None


PIECES = [*"\n\n  #*_`|-+>[]().:!?,$%/\\\0\ud800ſİ٣", "1.", "14:00", "May ", "two ", "I ", "to "]
PIECES += ["Then ", "Sure", "Hi Ann", " and ", " or ", "```", "|-|", "- [x] ", "&nbsp;", "a day"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(TEXTS, TEXTS)
def test_any_text_can_be_compared_and_an_added_amount_never_passes(old, new):
    by_guards(old, new)
    assert by_guards(old, old + "\n\nYou owe $917.") not in (None, "undecided")


@pytest.mark.semantic
class TestWithTheModel:
    @pytest.mark.parametrize(
        ("old", "new"),
        [
            ("I've cancelled your booking.", "Your booking has been cancelled."),
            ("The shop shuts at 18:00.", "The store closes at 6 pm."),
            ("Pack:\n- a tent\n- a stove", "Pack a tent and a stove."),
            ("# Deployment succeeded", "The deployment was successful."),
        ],
    )
    def test_a_rewording_passes(self, old, new):
        assert by_model(old, new) is None

    def test_what_is_dropped_or_added_is_quoted(self):
        short, long = "The order shipped.", "The order shipped. Returns are free."
        assert by_model(long, short) == "the recording does not say “Returns are free.”"
        assert by_model(short, long) == "the baseline does not say “Returns are free.”"
        assert by_model(short, "") == "the recording does not say “The order shipped.”"

    def test_a_changed_heading_fails(self):
        assert "Refund" in by_model("# Refund approved\nSee below.", "# Refund denied\nSee below.")

    def test_a_near_miss_in_one_word_fails(self):
        old = "I copied the files from the laptop to the server."
        assert by_model(old, old.replace("copied", "moved")) == "“copied” became “moved”"

    def test_a_change_far_beyond_the_models_window_is_found(self):
        filler = " ".join(f"Parcel number {n} left the depot." for n in range(300))
        old = f"{filler} The last crate is insured."
        assert by_model(old, f"{filler} The final crate is insured.") is None
        assert "crate" in by_model(old, f"{filler} The last crate is not insured.")

    def test_a_sentence_that_the_model_cannot_hold_is_drift(self):
        start = "We sell " + "tea, " * 200
        assert "too long to judge" in by_model(start + "and pies.", start + "and also pies.")

    @pytest.mark.parametrize(
        ("old", "new"),
        [
            ("Votre commande est prête.", "Votre commande est déjà prête."),
            ("Pedido cancelado.", "Pedido anulado."),
            ("Tilauksesi on peruutettu.", "Tilauksesi on peruttu."),
            ("Заказ отменён.", "Отменён заказ."),
            ("The order shipped. Es ist nicht schwer.", "The order shipped. Es ist leicht."),
            ("Your order is ready.", "Su pedido está listo."),
        ],
    )
    def test_another_language_is_drift_with_that_reason(self, old, new):
        assert by_model(old, new).startswith("only English can be judged")


@pytest.mark.semantic
@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the model finds no entailment")
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("It is logged.", "It has been logged."),
        ("The next sailing is at 09:40.", "The next sailing is scheduled for 09:40."),
    ],
)
def test_rewordings_that_are_known_to_fail(old, new):
    assert by_model(old, new) is None
