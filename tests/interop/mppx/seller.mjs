// An mppx seller with a stand-in for the Stellar method: it takes any hash and needs no chain.
//
//   node seller.mjs SECRET REQUEST_JSON
//
// Prints its URL, then serves until its standard input closes. Under /own-header it asks for the
// credential in Payment-Authorization.
import { createServer } from "node:http";
import { Method, Receipt, z } from "mppx";
import { Mppx } from "mppx/server";

const [secretKey, request] = process.argv.slice(2);

const charge = Method.from({
  name: "stellar",
  intent: "charge",
  schema: {
    request: z.object({
      amount: z.string(),
      currency: z.string(),
      recipient: z.string(),
      methodDetails: z.object({ network: z.string(), feePayer: z.boolean() }),
    }),
    credential: { payload: z.object({ type: z.literal("hash"), hash: z.string() }) },
  },
});
const method = Method.toServer(charge, {
  verify: async ({ credential }) =>
    Receipt.from({
      method: "stellar",
      status: "success",
      reference: credential.payload.hash,
      timestamp: new Date().toISOString(),
    }),
});
const terms = { ...JSON.parse(request), description: 'One fee, Payment id="x" \\ no more' };

const server = createServer(async (incoming, outgoing) => {
  const requiresAuth = incoming.url === "/own-header";
  const gate = Mppx.create({ secretKey, requiresAuth, methods: [method] }).charge(terms);
  const url = `http://${incoming.headers.host}${incoming.url}`;
  const result = await gate(new Request(url, { headers: incoming.headers }));
  const response = result.status === 402 ? result.challenge : result.withReceipt(new Response("paid"));
  outgoing.writeHead(response.status, Object.fromEntries(response.headers));
  outgoing.end(await response.text());
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.on("end", () => process.exit()).resume();
