// A shop of ten paid routes on the official middleware, and under /faulty some that are broken.
//   FACILITATOR_URL=<url> PAY_TO=<G...> node shop.mjs express|hono [--signs EdDSA|ES256|eip712]
// With --signs, /signed has the offer-receipt extension, and seller.key-id names its key.
import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { serve as serveHono } from "@hono/node-server";
import { HTTPFacilitatorClient } from "@x402/core/server";
import * as forExpress from "@x402/express";
import { declareDiscoveryExtension } from "@x402/extensions/bazaar";
import * as signed from "@x402/extensions/offer-receipt";
import * as forHono from "@x402/hono";
import express from "express";
import { Hono } from "hono";
import { generatePrivateKey, privateKeyToAccount } from "viem/accounts";
import { NETWORK, loopback, required, serve } from "./loopback.mjs";
import { sellerScheme } from "./seller-scheme.mjs";

const [framework, , format] = process.argv.slice(2);
const { paymentMiddleware, x402ResourceServer } = framework === "hono" ? forHono : forExpress;
const facilitator = new HTTPFacilitatorClient({ url: loopback(required("FACILITATOR_URL")) });
const server = new x402ResourceServer(facilitator).register(NETWORK, sellerScheme());
const accepts = { scheme: "exact", network: NETWORK, price: "$0.01", payTo: required("PAY_TO") };

const json = (value, status = 200) => Response.json(value, { status });
const redirect = (location) => new Response(`Redirecting to ${location}`, { status: 302, headers: { location } });
const orders = new Set();

/** Each handler takes the path's parameters and the JSON body, and gives a standard Response. */
const handlers = {
  "GET /weather": () => json({ forecast: "fair" }),
  "GET /items/:id": ({ id }) => (id === "0" ? json({ error: "no such item" }, 404) : json({ id })),
  "POST /orders": (_, { ref }) => {
    if (orders.has(ref)) return json({ error: "that ref is taken" }, 409);
    orders.add(ref);
    return json({ ref }, 201);
  },
  "GET /report/:city": ({ city }) => new Response(`${city} is dry.\n`.repeat(5000)),
  "GET /download": () => new Response("%PDF-1.7 a report", { headers: { "content-disposition": "attachment" } }),
  "POST /chat": (_, body) => json({ id: randomUUID(), asked: body }),
  "GET /search": () => json({ hits: [], at: Date.now() }),
  "GET /stream": () => new Response(new Blob(["data: 1\n\n", "data: done\n\n"]).stream()),
  "GET /image": () => new Response(Uint8Array.of(137, 80, 78, 71, 255, 0), { headers: { "content-type": "image/png" } }),
  "PUT /notes/:id": () => new Response(null, { status: 204 }),
  "GET /repriced": () => json({ forecast: "dear" }),
  "GET /signed": () => json({ forecast: "signed" }),
  "GET /faulty/download": () => redirect(`/files/f.pdf?sig=${randomUUID()}`),
  "GET /faulty/stream": () => new Response(""),
  "GET /faulty/cached": () => json({ forecast: "cached" }),
  "GET /faulty/cors": () => json({ forecast: "hidden" }),
  "GET /faulty/bazaar": () => json({ forecast: "unlisted" }),
};

const routes = Object.fromEntries(Object.keys(handlers).map((route) => [route, { accepts }]));
// A route with no method is paid for with every method.
routes["/download"] = { accepts };
const discovery = (input) =>
  declareDiscoveryExtension({ input, inputSchema: { properties: { q: { type: "string" } }, required: ["q"] } });
routes["GET /search"].extensions = discovery({ q: "rain" });
routes["GET /faulty/bazaar"].extensions = discovery({ q: 7 });

let hasRisen = false;
function risingPrice({ paymentHeader }) {
  hasRisen ||= Boolean(paymentHeader);
  return hasRisen ? "$0.010001" : "$0.01";
}
routes["GET /repriced"] = { accepts: { ...accepts, price: risingPrice } };

function issuer() {
  if (format === "eip712") {
    const account = privateKeyToAccount(generatePrivateKey());
    writeFileSync("seller.key-id", account.address);
    return signed.createEIP712OfferReceiptIssuer(`did:pkh:eip155:1:${account.address}`, account.signTypedData);
  }
  const pair = format === "EdDSA" ? generateKeyPairSync("ed25519") : generateKeyPairSync("ec", { namedCurve: "P-256" });
  const kid = `did:jwk:${Buffer.from(JSON.stringify(pair.publicKey.export({ format: "jwk" }))).toString("base64url")}`;
  writeFileSync("seller.key-id", kid);
  const key = { key: pair.privateKey, dsaEncoding: "ieee-p1363" };
  const signature = async (input) => sign(format === "EdDSA" ? null : "sha256", input, key).toString("base64url");
  return signed.createJWSOfferReceiptIssuer(kid, { kid, format: "jws", algorithm: format, sign: signature });
}

if (format) {
  server.registerExtension(signed.createOfferReceiptExtension(issuer()));
  const extensions = { ...signed.declareOfferReceiptExtension({ includeTxHash: true }), ...discovery({ q: "rain" }) };
  routes["GET /signed"].extensions = extensions;
}

/** A real ledger takes seconds, so that two payments sent together are verified before either settles. */
async function handle(route, parameters, body) {
  await setTimeout(400);
  return handlers[route](parameters, body ?? {});
}

async function onExpress() {
  const app = express().use(express.json());
  let cached;
  app.get("/faulty/cached", (_, response, next) => (cached ? response.send(cached) : next()));
  app.use("/faulty/cors", (_, response, next) => {
    response.set("access-control-allow-origin", "*");
    next();
  });
  app.use(paymentMiddleware(routes, server));
  for (const route of Object.keys(handlers)) {
    const [method, path] = route.split(" ");
    app[method.toLowerCase()](path, async (request, response) => {
      const answer = await handle(route, request.params, request.body);
      const body = Buffer.from(await answer.arrayBuffer());
      if (path === "/faulty/cached") cached = body;
      response.status(answer.status).set(Object.fromEntries(answer.headers)).send(body);
    });
  }
  await serve(app);
}

async function onHono() {
  const app = new Hono().use(paymentMiddleware(routes, server));
  for (const route of Object.keys(handlers)) {
    const [method, path] = route.split(" ");
    app.on(method, path, async ({ req }) => handle(route, req.param(), await req.json().catch(() => null)));
  }
  const listener = serveHono({ fetch: app.fetch, hostname: "127.0.0.1", port: 0 });
  await once(listener, "listening");
  console.log(`http://127.0.0.1:${listener.address().port}`);
}

await (framework === "hono" ? onHono() : onExpress());
