import pytest

from agentbench.semantic.reply import parse_reply


def said(text):
    return [statement.in_full for statement in parse_reply(text).statements]


def test_sentences_are_split_but_not_at_titles_or_decimals():
    assert said("Dr. Ito paid $3.50. She left. it rained.") == [
        "Dr. Ito paid $3.50.",
        "She left.",
        "it rained.",
    ]


def test_items_carry_their_headings_introduction_and_parents():
    text = "# Trip\n\n**Outbound**\nFlights:\n1. QX1\n   - Price: $5\n\n# Hotel\nBooked."
    assert said(text) == ["Trip: Outbound: Flights: QX1: Price: $5", "Hotel: Booked."]


def test_a_heading_with_nothing_under_it_is_a_statement():
    assert said("# Refund denied") == ["Refund denied"]


def test_signposts_are_dropped():
    assert said("## Summary\nHere are the details:\n- a tent") == ["a tent"]


def test_a_table_row_names_its_columns():
    assert said("| Plan | Price |\n|-|-|\n| Solo | $5 |") == ["Plan: Solo; Price: $5"]


def test_a_task_says_whether_it_is_ticked():
    assert said("- [x] Sign\n- [ ] Pay") == ["Already done: Sign", "Still to do: Pay"]


def test_code_blocks_are_kept_apart_with_their_indentation():
    reply = parse_reply("Run:\n```py\nif a:\n    b()\n```")
    assert reply.code == ["if a:\n    b()"]


def test_a_pronoun_points_to_the_last_sentence_with_a_subject():
    last = parse_reply("The lamp is red. It is heavy. It is new.").statements[-1]
    assert last.antecedent == "The lamp is red."


@pytest.mark.parametrize(
    "text",
    [
        "Sure! Your order shipped. Let me know if you have any other questions.",
        "Hi Ana, thanks for waiting. Your order shipped. Have a great day! 😊",
        "Thank you for reaching out, Ana. Your order shipped.",
    ],
)
def test_courtesy_is_dropped(text):
    assert said(text) == ["Your order shipped."]


@pytest.mark.parametrize(
    "text",
    [
        "Thanks for your $50 donation.",
        "Sorry is all that we can say.",
        "Enjoy your free upgrade.",
        "Great discounts await.",
        "Let me know if you need anything else deleted.",
        "Answer: A",
    ],
)
def test_content_cannot_hide_in_courtesy(text):
    assert said(text) == [text]


def test_two_ways_of_asking_are_one():
    assert said("Could you please provide your name?") == said("please give me your name.")
    assert said("Shall I book it?") == said("Would you like me to go ahead and book it?")
