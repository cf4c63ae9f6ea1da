// @x402/fetch on Base Sepolia, with a budget of 0.05 USDC.
import { ExactEvmScheme } from "@x402/evm/exact/client";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { privateKeyToAccount } from "viem/accounts";

const { EVM_PRIVATE_KEY: key, EVM_RPC_URL: rpcUrl, TARGET_URL } = process.env;
const client = new x402Client()
  .register("eip155:84532", new ExactEvmScheme(privateKeyToAccount(key), { rpcUrl }))
  .setSpendControls({ maxAmountPerPayment: "$0.05" })
  .registerPolicy((_, options) => options.filter((it) => it.maxTimeoutSeconds <= 300 && it.extra?.assetTransferMethod !== "permit2"));

const response = await wrapFetchWithPayment(fetch, client)(TARGET_URL, { redirect: "manual" });
process.exitCode = response.ok ? 0 : 1;
