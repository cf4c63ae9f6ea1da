// What the three scripts share: every address they use is on this machine.
import { once } from "node:events";
import { Horizon } from "@stellar/stellar-sdk";

export const NETWORK = "stellar:testnet";

// @x402/stellar asks the public Horizon how long a ledger takes, and has no setting to stop it.
// When the call throws it assumes 5 seconds, as the specification says.
Horizon.Server.prototype.ledgers = () => {
  throw new Error("Horizon is stubbed");
};

/** A variable with no default, because the SDK's own defaults are public services. */
export function required(name) {
  const value = process.env[name];
  if (!value) throw new Error(`set ${name}`);
  return value;
}

/** The URL itself, if its host is this machine. */
export function loopback(url) {
  if (!["127.0.0.1", "localhost", "[::1]"].includes(new URL(url).hostname)) {
    throw new Error(`${url} is not on loopback`);
  }
  return url;
}

/** Serves on a free port and prints the URL to test as the first line of output. */
export async function serve(app, path = "") {
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  console.log(`http://127.0.0.1:${server.address().port}${path}`);
}
