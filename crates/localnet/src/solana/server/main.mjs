// Serves a Solana chain over JSON-RPC on loopback.
//   node main.mjs '{"port": 0, "genesisHash": "…", "mints": [{"address", "program", "decimals"}]}'
import { createServer } from "node:http";
import { Chain } from "./chain.mjs";
import { control } from "./control.mjs";
import { INVALID_PARAMS, RpcError, methods } from "./methods.mjs";
import { createMint } from "./tokens.mjs";

const PARSE_ERROR = -32700;
const METHOD_NOT_FOUND = -32601;
/** A real node's limit. */
const MAX_REQUEST_BYTES = 50 << 10;

/** @type {{port: number, genesisHash: string, mints: import("./tokens.mjs").Mint[]}} */
const { port, genesisHash, mints } = JSON.parse(process.argv[2]);
const chain = new Chain();
for (const mint of mints) createMint(chain.svm, mint);
const table = new Map(Object.entries({ ...methods(chain, genesisHash), ...control(chain, mints) }));

/** @param {{id?: unknown, method: string, params?: unknown} | null} call */
async function answer(call) {
  const reply = { jsonrpc: "2.0", id: call?.id ?? null };
  try {
    const method = call && table.get(call.method);
    if (!method) throw new RpcError(METHOD_NOT_FOUND, "Method not found");
    return { ...reply, result: await method(...[call.params ?? []].flat()) };
  } catch (thrown) {
    // Anything else comes from a decoder or from the engine, which were given the caller's values.
    const { code, message, data } = thrown instanceof RpcError ? thrown : new RpcError(INVALID_PARAMS, String(thrown));
    return { ...reply, error: { code, message, data } };
  }
}

/** @param {import("node:http").IncomingMessage} request */
async function respond(request) {
  let body = "";
  for await (const chunk of request.setEncoding("utf8")) {
    body += chunk;
    if (body.length > MAX_REQUEST_BYTES) throw new Error("the request is too long");
  }
  const calls = JSON.parse(body);
  return Array.isArray(calls) ? Promise.all(calls.map(answer)) : answer(calls);
}

const server = createServer(async (request, response) => {
  const unread = { jsonrpc: "2.0", id: null, error: { code: PARSE_ERROR, message: "Parse error" } };
  const reply = await respond(request).catch(() => unread);
  response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
});
// A client that reuses a connection just as the server drops it would see a failed request.
server.keepAliveTimeout = 0;
server.on("error", (error) => {
  console.error(error.message);
  process.exit(1);
});
server.listen(port, "127.0.0.1", () => {
  const bound = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`Listening on 127.0.0.1:${bound.port}`);
});
