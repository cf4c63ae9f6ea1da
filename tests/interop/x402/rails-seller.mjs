// A seller on the official Express middleware and the EVM or Solana scheme. It charges 0.01 USDC,
// and answers 400 to a paid request that has the header `X-Reject: 1`.
//   FACILITATOR_URL=<url> PAY_TO=<address> node rails-seller.mjs NETWORK [--permit2]
import { setTimeout } from "node:timers/promises";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import { ExactSvmScheme } from "@x402/svm/exact/server";
import express from "express";
import { loopback, required, serve } from "./loopback.mjs";

const network = process.argv[2];
const scheme = network.startsWith("eip155:") ? new ExactEvmScheme() : new ExactSvmScheme();
const facilitator = new HTTPFacilitatorClient({ url: loopback(required("FACILITATOR_URL")) });
const server = new x402ResourceServer(facilitator).register(network, scheme);
const extra = process.argv.includes("--permit2") ? { assetTransferMethod: "permit2" } : undefined;
const accepts = { scheme: "exact", network, price: "$0.01", payTo: required("PAY_TO"), extra };

const app = express();
app.use(paymentMiddleware({ "/resource": { accepts, description: "A forecast" } }, server));
app.get("/resource", async (request, response) => {
  // As on a public chain, two payments sent together are both verified before either settles.
  await setTimeout(500);
  if (request.get("x-reject") === "1") response.status(400).json({ error: "rejected on request" });
  else response.json({ forecast: "fair" });
});
await serve(app, "/resource");
