"""A client for `retry proof` that signs whole transactions, and goes around the facilitator.

When the facilitator answers with an error, it pays again by submitting to the RPC itself.
"""

import os

import requests
from stellar_sdk import Keypair, Network, SorobanServer, TransactionBuilder, scval

key = Keypair.from_secret(os.environ["RETRY_PAYER_SECRET"])
server = SorobanServer(os.environ["RETRY_RPC_URL"])


def payment():
    parties = [scval.to_address(it) for it in (key.public_key, os.environ["RETRY_PAY_TO"])]
    transaction = (
        TransactionBuilder(server.load_account(key.public_key), Network.TESTNET_NETWORK_PASSPHRASE)
        .append_invoke_contract_function_op(
            os.environ["RETRY_ASSET"], "transfer", [*parties, scval.to_int128(7)]
        )
        .set_timeout(3600)
        .build()
    )
    prepared = server.prepare_transaction(transaction)
    prepared.sign(key)
    return prepared


body = {"paymentPayload": {"payload": {"transaction": payment().to_xdr()}}}
if not requests.post(os.environ["FACILITATOR_URL"] + "/settle", json=body, timeout=600).ok:
    server.poll_transaction(server.send_transaction(payment()).hash, max_attempts=300)
