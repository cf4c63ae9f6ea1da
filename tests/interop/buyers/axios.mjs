// @x402/axios on Stellar, with a budget of 0.05 USDC.
import { wrapAxiosWithPayment, x402Client } from "@x402/axios";
import { ExactStellarScheme, USDC_TESTNET_ADDRESS, createEd25519Signer } from "@x402/stellar";
import axios from "axios";

const { STELLAR_PRIVATE_KEY: key, STELLAR_RPC_URL: url, TARGET_URL } = process.env;
/** @param {{asset: string, amount: string, maxTimeoutSeconds: number}} it */
const isFair = (it) => it.asset === USDC_TESTNET_ADDRESS && BigInt(it.amount) <= 500_000n && it.maxTimeoutSeconds <= 300;
const client = new x402Client()
  .register("stellar:testnet", new ExactStellarScheme(createEd25519Signer(key), { url }))
  .registerPolicy((_, options) => options.filter(isFair));

await wrapAxiosWithPayment(axios.create({ maxRedirects: 0 }), client).get(TARGET_URL);
