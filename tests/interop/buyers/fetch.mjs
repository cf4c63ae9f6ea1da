// @x402/fetch on Stellar, with a budget of 0.05 USDC.
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { ExactStellarScheme, USDC_TESTNET_ADDRESS as asset, createEd25519Signer } from "@x402/stellar";

const { STELLAR_PRIVATE_KEY: key, STELLAR_RPC_URL: url, TARGET_URL } = process.env;
const network = "stellar:testnet";
const client = new x402Client()
  .register(network, new ExactStellarScheme(createEd25519Signer(key), { url }))
  .setSpendControls({ allowedAssets: [{ network, asset, maxAmountPerPayment: "500000" }] })
  .registerPolicy((_, options) => options.filter((it) => it.maxTimeoutSeconds <= 300));

const response = await wrapFetchWithPayment(fetch, client)(TARGET_URL, { redirect: "manual" });
process.exitCode = response.ok ? 0 : 1;
