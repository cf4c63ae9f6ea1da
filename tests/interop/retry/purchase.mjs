// One purchase between a buyer and a seller on the official x402 SDK, for `retry proof`.
// With --retry, the application around the buyer repeats a failed request once, as many do.
//   counterfoil retry proof -- node purchase.mjs [--retry]
import { once } from "node:events";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { createEd25519Signer } from "@x402/stellar";
import { ExactStellarScheme } from "@x402/stellar/exact/client";
import express from "express";
import { NETWORK, loopback, required } from "../x402/loopback.mjs";
import { sellerScheme } from "../x402/seller-scheme.mjs";

const asset = required("RETRY_ASSET");

async function startSeller() {
  const facilitator = new HTTPFacilitatorClient({
    url: loopback(required("FACILITATOR_URL")),
    timeoutMs: Math.round(1000 * required("HOSTILE_CLIENT_TIMEOUT")),
  });
  const seller = new x402ResourceServer(facilitator).register(NETWORK, sellerScheme());
  const price = { asset, amount: "100000" };
  const accepts = { scheme: "exact", network: NETWORK, price, payTo: required("RETRY_PAY_TO") };
  const server = express()
    .use(paymentMiddleware({ "/resource": { accepts } }, seller))
    .get("/resource", (_, response) => response.json({ forecast: "fair" }))
    .listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/resource`;
}

const signer = createEd25519Signer(required("STELLAR_PRIVATE_KEY"), NETWORK);
const scheme = new ExactStellarScheme(signer, { url: loopback(required("STELLAR_RPC_URL")) });
const buyer = new x402Client().register(NETWORK, scheme);
buyer.setSpendControls({ allowedAssets: [{ network: NETWORK, asset }] });
const buy = wrapFetchWithPayment(fetch, buyer);

const url = await startSeller();
let response = await buy(url);
if (!response.ok && process.argv.includes("--retry")) {
  console.error(`the seller answered ${response.status}; trying again`);
  response = await buy(url);
}
if (!response.ok) console.error(`the seller answered ${response.status}`);
process.exit(response.ok ? 0 : 1);
