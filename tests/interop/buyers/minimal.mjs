// The least that buys on Stellar with the official SDK. It has no limits of its own.
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { ExactStellarScheme, createEd25519Signer } from "@x402/stellar";

const { STELLAR_PRIVATE_KEY: key, STELLAR_RPC_URL: url, TARGET_URL } = process.env;
const client = new x402Client().register("stellar:testnet", new ExactStellarScheme(createEd25519Signer(key), { url }));
await wrapFetchWithPayment(fetch, client.setSpendControls(false))(TARGET_URL);
