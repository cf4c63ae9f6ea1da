// A service of ten paid routes on the official Express middleware, which describes them at
// /openapi.json. Routes named in UNGUARDED are served for nothing, and those in REPLAYABLE serve a
// payment again once they have seen it.
//   PORT=<port> FACILITATOR_URL=<url> PAY_TO=<G...> [UNGUARDED=/a,/b] [REPLAYABLE=/c] \
//     [MAX_TIMEOUT_SECONDS=60] node service.mjs
import { setTimeout } from "node:timers/promises";
import { HTTPFacilitatorClient } from "@x402/core/server";
import { paymentMiddleware, x402ResourceServer } from "@x402/express";
import express from "express";
import { NETWORK, loopback, required } from "./loopback.mjs";
import { sellerScheme } from "./seller-scheme.mjs";

const facilitator = new HTTPFacilitatorClient({ url: loopback(required("FACILITATOR_URL")) });
const server = new x402ResourceServer(facilitator).register(NETWORK, sellerScheme());
const maxTimeoutSeconds = Number(process.env.MAX_TIMEOUT_SECONDS ?? 300);
const accepts = { scheme: "exact", network: NETWORK, price: "$0.01", payTo: required("PAY_TO"), maxTimeoutSeconds };

const GETS = ["/weather", "/tides", "/news", "/quotes", "/rates", "/items/:id"];
const POSTS = ["/translate", "/summarize", "/classify", "/embed"];
const routes = [...GETS.map((path) => ["get", path]), ...POSTS.map((path) => ["post", path])];

/** @type {(name: string) => string[]} */
const listed = (name) => (process.env[name] ?? "").split(",");

/** @type {(method: string, path: string) => object} */
function operation(method, path) {
  const schema = { type: "object", required: ["text"], properties: { text: { type: "string", example: "Hello" } } };
  return {
    parameters: path.includes(":id") ? [{ name: "id", in: "path", required: true, example: 7 }] : [],
    requestBody: method === "post" ? { content: { "application/json": { schema } } } : undefined,
    responses: { 200: { description: "The answer" }, 402: { description: "Payment required" } },
  };
}

const app = express().use(express.json());
const paths = routes.map(([method, path]) => [path.replace(":id", "{id}"), { [method]: operation(method, path) }]);
app.get("/openapi.json", (_, response) => response.json({ openapi: "3.1.0", paths: Object.fromEntries(paths) }));

/** @type {Map<string | undefined, object>} */
const answers = new Map();
app.use((request, response, next) => {
  const answer = answers.get(request.get("payment-signature"));
  if (answer && listed("REPLAYABLE").includes(request.path)) response.json(answer);
  else next();
});

const guarded = routes.filter(([, path]) => !listed("UNGUARDED").includes(path));
// A route with no method is paid for whatever the method, HEAD included.
const prices = guarded.map(([, path]) => [path, { accepts }]);
app.use(paymentMiddleware(Object.fromEntries(prices), server));
for (const [method, path] of routes) {
  app[method](path, async (request, response) => {
    // A real ledger takes seconds, so two payments sent together are both verified before either settles.
    await setTimeout(300);
    if (request.params.id === "0") return response.status(404).json({ error: "no such item" });
    if (method === "post" && !request.body?.text) return response.status(400).json({ error: "text is required" });
    const answer = { route: path, result: "the goods" };
    const payment = request.get("payment-signature");
    response.on("finish", () => payment && response.statusCode === 200 && answers.set(payment, answer));
    return response.json(answer);
  });
}
app.listen(Number(required("PORT")), "127.0.0.1");
