"""Uses a sandbox through Python's stellar-sdk and prints what it saw as JSON.

Usage: sandbox_client.py RPC_URL
"""

import hashlib
import itertools
import json
import sys
import time

import requests
from stellar_sdk import (
    Asset,
    Keypair,
    Network,
    SorobanServer,
    TransactionBuilder,
    scval,
    xdr,
)
from stellar_sdk.auth import authorize_entry
from stellar_sdk.soroban_rpc import EventFilter, SendTransactionStatus

PASSPHRASE = Network.TESTNET_NETWORK_PASSPHRASE
USDC = Asset("USDC", "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5")
TOKEN = USDC.contract_id(PASSPHRASE)
TIMEOUT = 600


def builder(server, key, skip=0, bounds=None):
    account = server.load_account(key.public_key)
    account.sequence += skip
    bounds = bounds or (0, int(time.time()) + TIMEOUT)
    return TransactionBuilder(account, PASSPHRASE, base_fee=100).add_time_bounds(
        *bounds
    )


def submit(server, transaction, key):
    """Returns the name of the result code, whether refused or applied."""
    transaction.sign(key)
    sent = server.send_transaction(transaction)
    if sent.status == SendTransactionStatus.ERROR:
        result = sent.error_result_xdr
    else:
        result = server.poll_transaction(sent.hash).result_xdr
    return xdr.TransactionResult.from_xdr(result).result.code.name


def trust(server, key, signer=None, **faults):
    transaction = builder(server, key, **faults).append_change_trust_op(USDC).build()
    return submit(server, transaction, signer or key)


def transfer(server, buyer, seller, amount):
    """The buyer authorizes and the seller pays the fee, as in x402."""
    arguments = [
        scval.to_address(buyer.public_key),
        scval.to_address(seller.public_key),
        scval.to_int128(amount),
    ]
    call = builder(server, seller).append_invoke_contract_function_op(
        TOKEN, "transfer", arguments
    )
    transaction = call.build()
    recorded = server.simulate_transaction(transaction)
    entry = authorize_entry(
        recorded.results[0].auth[0], buyer, recorded.latest_ledger + 12, PASSPHRASE
    )
    transaction.transaction.operations[0].auth = [entry]
    return submit(server, server.prepare_transaction(transaction), seller)


def transfers(server, start):
    events = server.get_events(
        start, filters=[EventFilter(contract_ids=[TOKEN])]
    ).events
    return [
        [
            *(scval.to_native(topic).address for topic in event.topic[1:3]),
            scval.to_native(event.value),
        ]
        for event in events
    ]


def ledgers_chained(server, start):
    headers = [
        xdr.LedgerCloseMeta.from_xdr(ledger.metadata_xdr).v2.ledger_header.header
        for ledger in server.get_ledgers(start).ledgers
    ]
    return len(headers) > 1 and all(
        hashlib.sha256(earlier.to_xdr_bytes()).digest()
        == later.previous_ledger_hash.hash
        for earlier, later in itertools.pairwise(headers)
    )


def main(rpc_url):
    server = SorobanServer(rpc_url)
    server.get_health()
    server.get_version_info()
    start = server.get_latest_ledger().sequence
    buyer, seller = Keypair.random(), Keypair.random()
    friendbot = server.get_network().friendbot_url
    for key in (buyer, seller):
        requests.get(
            friendbot, {"addr": key.public_key}, timeout=TIMEOUT
        ).raise_for_status()

    now = int(time.time())
    outcomes = {
        "wrong signature": trust(server, buyer, signer=seller),
        "wrong sequence": trust(server, buyer, skip=1),
        "too late": trust(server, buyer, bounds=(0, now - 60)),
        "too early": trust(server, buyer, bounds=(now + 3600, 0)),
        "trustline": trust(server, buyer),
    }
    trust(server, seller)
    mint = {"address": buyer.public_key, "amount": "1000"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "sandbox_mint", "params": mint}
    requests.post(rpc_url, json=request, timeout=TIMEOUT).raise_for_status()
    outcomes["transfer"] = transfer(server, buyer, seller, 250)

    seen = {
        "buyer": buyer.public_key,
        "seller": seller.public_key,
        "outcomes": outcomes,
        "transfers": transfers(server, start),
        "ledgersChained": ledgers_chained(server, start),
    }
    json.dump(seen, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
