"""What every Python agent of the scenario does when its tools are called."""

import os
import sqlite3
import time
from contextlib import closing

STREAM = "STREAM" in os.environ
DESK, SPECIALIST = "You run the help desk.", "You are the specialist."


def lookup_order(order_id: str) -> str:
    """Find an order."""
    if order_id == "0":
        raise LookupError("no such order")
    time.sleep(0.05 if order_id == "1" else 0)  # so that parallel calls end out of order
    return f"order {order_id} has shipped"


def issue_refund(order_id: str) -> list:
    """Refund an order."""
    with closing(sqlite3.connect(f"file:{os.environ['DATABASE']}?mode=rw", uri=True)) as db, db:
        db.execute("insert into refunds values (?)", (order_id,))
        return db.execute("select * from refunds").fetchall()


def close_ticket() -> str:
    """End the conversation."""
    return "closed"
