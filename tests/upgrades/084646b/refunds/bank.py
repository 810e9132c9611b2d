import secrets


def issue_refund(quote, amount):
    return {"receipt": f"rf_{secrets.token_hex(8)}", "quote": quote, "amount": amount}
