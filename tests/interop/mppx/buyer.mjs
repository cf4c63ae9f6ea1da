// Pays a seller with mppx doing all the reading and writing of headers.
//
//   node buyer.mjs URL PAYLOAD_JSON
//
// Prints, as JSON, the challenges and the receipt as mppx understood them.
import { Challenge, Credential, Receipt } from "mppx";

const [url, payload] = process.argv.slice(2);

const challenges = Challenge.fromResponseList(await fetch(url));
const challenge = challenges.find(
  ({ request }) => request.methodDetails?.network === "stellar:testnet",
);
const credential = Credential.from({ challenge, payload: JSON.parse(payload) });
const paid = await fetch(url, {
  headers: { [Challenge.credentialHeader(challenge)]: Credential.serialize(credential) },
});
if (!paid.ok) throw new Error(`${paid.status}: ${await paid.text()}`);

console.log(JSON.stringify({ challenges, receipt: Receipt.fromResponse(paid) }));
