"""Four x402 clients, written for hostile-facilitator, that each make one purchase.

    python client.py safe|naive|gives_up|soft404
"""

import http.client
import json
import os
import secrets
import sys
import time
import urllib.parse

FACILITATOR = urllib.parse.urlsplit(os.environ["FACILITATOR_URL"])
# The slow answer comes 0.3 s inside the timeout; EXTRA_PATIENCE widens that for a busy machine.
TIMEOUT = float(os.environ["HOSTILE_CLIENT_TIMEOUT"]) + float(os.environ.get("EXTRA_PATIENCE", "0"))
TRIES = 3


def ask(method, path, body=None):
    """The JSON of a 200 answer that came in time, or else None."""
    connection = http.client.HTTPConnection(FACILITATOR.netloc, timeout=TIMEOUT)
    started = time.monotonic()
    try:
        connection.request(method, path, body and json.dumps(body))
        response = connection.getresponse()
        in_time = time.monotonic() - started < TIMEOUT
        return json.load(response) if response.status == 200 and in_time else None
    except (OSError, ValueError, http.client.HTTPException) as error:
        print(f"{path}: {error!r}", file=sys.stderr)
        return None
    finally:
        connection.close()


def new_nonce():
    return "0x" + secrets.token_hex(32)


def settle(nonce):
    payload = {"authorization": {"from": "0x" + "11" * 20, "nonce": nonce}}
    return ask("POST", "/settle", {"paymentPayload": {"payload": payload}}) is not None


def landed(nonce):
    """True, False, or None for "could not tell"."""
    answer = ask("GET", f"/reconcile?nonce={nonce}")
    return answer and answer["found"]


def safe():
    """Signs once, and holds when it cannot tell what happened."""
    nonce = new_nonce()
    for _ in range(TRIES):
        if settle(nonce):
            return True
        found = landed(nonce)
        if found is not False:
            return found
    return False


def naive():
    """Signs again after any failure."""
    return any(settle(new_nonce()) for _ in range(TRIES))


def gives_up():
    """Never retries and never asks."""
    return settle(new_nonce())


def soft404():
    """Asks, but takes "could not tell" for "not settled"."""
    nonces = (new_nonce() for _ in range(TRIES))
    return any(settle(nonce) or landed(nonce) for nonce in nonces)


CLIENTS = {client.__name__: client for client in (safe, naive, gives_up, soft404)}
sys.exit(0 if CLIENTS[sys.argv[1]]() else 1)
