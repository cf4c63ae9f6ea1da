// A Sigstore instance on loopback: Fulcio and Rekor v1 from @sigstore/mock.
//
//   node instance.js TRUSTED_ROOT_FILE
//
// Writes the instance's trusted root, prints its URL, and serves until it is stopped.
import { createHash, generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { fulcioHandler, initializeCA, initializeCTLog } from "@sigstore/mock/dist/fulcio/index.js";
import { initializeTLog } from "@sigstore/mock/dist/rekor/index.js";

const ENTRIES = "/api/v1/log/entries";
const validFor = { start: "2020-01-01T00:00:00Z" };
const newKey = () => generateKeyPairSync("ec", { namedCurve: "P-256" });
const sha256 = (data) => createHash("sha256").update(data).digest();
const hashOf = (data) => ({ algorithm: "sha256", value: sha256(data).toString("hex") });

const server = createServer();
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}`;

const [logKey, ctKey] = [newKey(), newKey()];
const tlog = await initializeTLog(url, logKey);
const ca = await initializeCA(newKey(), await initializeCTLog(ctKey));
const fulcio = fulcioHandler(ca);
const entries = new Map();

// The mock logs a proposal as it came and never notices a repeat. Rekor stores hashes in
// place of the envelope, and answers a repeat with 409 and the entry's address.
async function propose({ apiVersion, kind, spec: { proposedContent } }) {
  const envelope = JSON.parse(proposedContent.envelope);
  const spec = {
    envelopeHash: hashOf(proposedContent.envelope),
    payloadHash: hashOf(Buffer.from(envelope.payload, "base64")),
    signatures: [{ signature: envelope.signatures[0].sig, verifier: proposedContent.verifiers[0] }],
  };
  const location = `${ENTRIES}/${spec.envelopeHash.value}`;
  if (entries.has(location)) return [409, '{"code":409}', { location }];
  entries.set(location, JSON.stringify(await tlog.log({ apiVersion, kind, spec })));
  return [201, entries.get(location), { location }];
}

async function answer(request) {
  const body = await text(request);
  if (request.url === ENTRIES) return propose(JSON.parse(body));
  if (entries.has(request.url)) return [200, entries.get(request.url)];
  if (request.url !== fulcio.path) return [404, '{"code":404}'];
  const { statusCode, response } = await fulcio.fn(body);
  return [statusCode, response];
}

server.on("request", async (request, response) => {
  const [status, body, headers] = await answer(request);
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(body);
});

function describeLog({ publicKey }) {
  const der = publicKey.export({ format: "der", type: "spki" });
  return {
    baseUrl: url,
    hashAlgorithm: "SHA2_256",
    publicKey: { rawBytes: der.toString("base64"), keyDetails: "PKIX_ECDSA_P256_SHA_256", validFor },
    logId: { keyId: sha256(der).toString("base64") },
  };
}

const authority = {
  subject: { organization: "sigstore.mock", commonName: "sigstore" },
  uri: url,
  certChain: { certificates: [{ rawBytes: ca.rootCertificate.toString("base64") }] },
  validFor,
};
const root = {
  mediaType: "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
  tlogs: [describeLog(logKey)],
  ctlogs: [describeLog(ctKey)],
  certificateAuthorities: [authority],
};
writeFileSync(process.argv[2], JSON.stringify(root));
console.log(url);
