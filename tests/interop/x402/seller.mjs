// A seller on the official Express middleware. It charges 0.01 USDC for any method, and answers
// 400 to a paid request that has the header `X-Reject: 1`.
//   FACILITATOR_URL=<url> PAY_TO=<G address with a USDC trustline> node seller.mjs
import { setTimeout } from "node:timers/promises";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import express from "express";
import { NETWORK, loopback, required, serve } from "./loopback.mjs";
import { sellerScheme } from "./seller-scheme.mjs";

const facilitator = new HTTPFacilitatorClient({ url: loopback(required("FACILITATOR_URL")) });
const server = new x402ResourceServer(facilitator).register(NETWORK, sellerScheme());
const accepts = { scheme: "exact", network: NETWORK, price: "$0.01", payTo: required("PAY_TO") };

const app = express();
app.use(paymentMiddleware({ "/resource": { accepts, description: "A forecast" } }, server));
app.all("/resource", async (request, response) => {
  // A real ledger takes seconds, so two payments sent together are both verified before either
  // settles. The sandbox settles at once, and X402-32 would be exercised only by chance.
  await setTimeout(500);
  if (request.get("x-reject") === "1") response.status(400).json({ error: "rejected on request" });
  else response.json({ forecast: "fair" });
});
await serve(app, "/resource");
