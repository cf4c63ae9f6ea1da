"""The official Python client on Base Sepolia, with a budget of 0.05 USDC."""

import os
import sys

from eth_account import Account
from x402 import max_amount, x402ClientSync
from x402.http.clients import x402_requests
from x402.mechanisms.evm.exact import ExactEvmScheme

client = x402ClientSync()
client.register("eip155:84532", ExactEvmScheme(Account.from_key(os.environ["EVM_PRIVATE_KEY"])))
client.register_policy(max_amount(50_000))

response = x402_requests(client).get(os.environ["TARGET_URL"], allow_redirects=False)
sys.exit(0 if response.status_code == 200 else 1)
