import datetime
import enum
import json
import sqlite3
import uuid
from collections import OrderedDict, namedtuple
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pydantic
import pytest

from agentbench.adapters.python.driver.serialization import pack, plain, unpack

Row = namedtuple("Row", "id paid")


class Status(enum.StrEnum):
    PAID = "paid"


@dataclass(frozen=True)
class Order:
    lines: tuple
    status: Status


class Customer(pydantic.BaseModel):
    name: str
    since: datetime.date


class DeclinedError(ValueError):
    def __init__(self, code, *, retry):
        super().__init__(f"declined: {code}")
        self.retry = retry


def restored(value):
    return unpack(json.loads(json.dumps(pack(value), allow_nan=False)))


def test_json_is_stored_as_it_is():
    value = {"b": [1, 1.5, None, True], "a": "text"}
    assert json.dumps(pack(value)) == json.dumps(value)


@pytest.mark.parametrize(
    "value",
    [
        [(1, "a"), Row(2, Decimal("1.10"))],
        {1: {2}, (3, 4): frozenset("a"), "$type": "builtins:tuple"},
        OrderedDict(b=1, a=b"\xff"),
        datetime.datetime(2030, 1, 2, 3, 4, 5, 6, tzinfo=datetime.UTC),
        [datetime.time(1, 2), datetime.timedelta(1, 2, 3), float("inf"), Path("a/b")],
        uuid.UUID(int=7),
        Order((Row(1, 2),), Status.PAID),
        Customer(name="Ada", since=datetime.date(2030, 1, 2)),
    ],
    ids=repr,
)
def test_a_value_comes_back_equal_and_printing_alike(value):
    assert (restored(value), repr(restored(value))) == (value, repr(value))


@pytest.mark.parametrize(
    "error", [KeyError("a"), DeclinedError(5, retry=True), FileNotFoundError(2, "No file", "a.db")]
)
def test_an_exception_is_caught_and_prints_as_it_did(error):
    twin = restored(error)
    assert isinstance(twin, type(error))
    assert (str(twin), repr(twin), vars(twin)) == (str(error), repr(error), vars(error))


def test_an_exception_whose_class_cannot_be_extended_keeps_its_message():
    with pytest.raises(pydantic.ValidationError) as caught:
        Customer()
    assert str(restored(caught.value)) == str(caught.value)


def test_another_object_prints_alike_and_says_why_it_can_do_no_more():
    with closing(sqlite3.connect(":memory:")) as database:
        cursor = database.cursor()
        assert repr(restored([cursor])) == repr([cursor])
        with pytest.raises(AttributeError, match=r"returned a sqlite3:Cursor.* no 'fetchall'"):
            restored(cursor).fetchall()


def test_plain_values_are_the_same_on_every_run():
    value = {Status.PAID: Order((object(), float("nan")), Status.PAID), 1: {"b", "a"}}
    assert plain(value) == {
        "paid": {"lines": ["<object>", "nan"], "status": "paid"},
        "1": ["a", "b"],
    }
