// A facilitator on the official SDK, which supplies the logic but no HTTP layer.
//   STELLAR_RPC_URL=<sandbox rpcUrl> node facilitator.mjs [--fee-bump] [--signers N]
import { parseArgs } from "node:util";
import { Keypair, rpc } from "@stellar/stellar-sdk";
import { x402Facilitator } from "@x402/core/facilitator";
import { createEd25519Signer } from "@x402/stellar";
import { ExactStellarScheme } from "@x402/stellar/exact/facilitator";
import { serveFacilitator } from "./facilitator-http.mjs";
import { NETWORK, loopback, required } from "./loopback.mjs";

// An account has one transaction pending at a time, and the SDK takes its signers in turn
// without waiting for one to be free. So there must be more signers than settlements at once.
const options = { "fee-bump": { type: "boolean" }, signers: { type: "string", default: "16" } };
const { values: flags } = parseArgs({ options });

const url = loopback(required("STELLAR_RPC_URL"));
const { friendbotUrl } = await new rpc.Server(url, { allowHttp: true }).getNetwork();

async function fundedSigner() {
  const key = Keypair.random();
  const response = await fetch(`${loopback(friendbotUrl)}?addr=${key.publicKey()}`);
  if (!response.ok) throw new Error(`Friendbot answered ${response.status}`);
  return createEd25519Signer(key.secret(), NETWORK);
}

const signers = await Promise.all(Array.from({ length: Number(flags.signers) }, fundedSigner));
const feeBumpSigner = flags["fee-bump"] ? await fundedSigner() : undefined;
const scheme = new ExactStellarScheme(signers, { rpcConfig: { url }, feeBumpSigner });
const facilitator = new x402Facilitator().register(NETWORK, scheme);

await serveFacilitator(facilitator, NETWORK);
