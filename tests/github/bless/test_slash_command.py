import pytest

from agentbench.github.bless.slash_command import Command, parse_command

ID = "0123456789abcdef" * 2


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/bless", Command()),
        ("/Bless \r\nLooks right.", Command()),
        (f"/agentbench bless {ID}", Command(ID)),
        (f"/bless\t{ID}  shop mall/refund", Command(ID, ("shop", "mall/refund"))),
        ("/bless 'bench/two words'", Command(None, ("bench/two words",))),
        ("/bless it's fine", Command(None, ("it's", "fine"))),
        (f"/bless {ID[:12]}", Command(None, (ID[:12],))),
    ],
)
def test_a_command_is_read_from_the_first_line(body, command):
    assert parse_command(body) == command


@pytest.mark.parametrize(
    "body",
    ["", "/blessed", "> /bless", "`/bless`", "    /bless", "Please\n/bless", "/agentbench\nbless"],
)
def test_anything_else_is_no_command(body):
    assert parse_command(body) is None
