// Buys once with the official client and prints {status, receipt, body}. Exits 1 unless served.
// The client refuses a plain-HTTP RPC, so it needs the sandbox's certificate.
//   STELLAR_RPC_URL=<sandbox rpcTlsUrl> NODE_EXTRA_CA_CERTS=<sandbox caFile> \
//   STELLAR_PRIVATE_KEY=<S...> node buyer.mjs URL
import { decodePaymentResponseHeader, wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { USDC_TESTNET_ADDRESS, createEd25519Signer } from "@x402/stellar";
import { ExactStellarScheme } from "@x402/stellar/exact/client";
import { NETWORK, loopback, required } from "./loopback.mjs";

const signer = createEd25519Signer(required("STELLAR_PRIVATE_KEY"), NETWORK);
const scheme = new ExactStellarScheme(signer, { url: loopback(required("STELLAR_RPC_URL")) });
const client = new x402Client().register(NETWORK, scheme);
// This @x402/stellar predates the client's list of default assets, so USDC has to be named.
client.setSpendControls({ allowedAssets: [{ network: NETWORK, asset: USDC_TESTNET_ADDRESS }] });

const response = await wrapFetchWithPayment(fetch, client)(loopback(process.argv[2]));
const header = response.headers.get("payment-response");
const receipt = header && decodePaymentResponseHeader(header);
console.log(JSON.stringify({ status: response.status, receipt, body: await response.text() }));
process.exitCode = response.ok ? 0 : 1;
