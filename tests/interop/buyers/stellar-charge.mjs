// A small Stellar `charge` method for mppx: sponsored USDC payments on testnet, and nothing else.
// It is Counterfoil's own, and stands in for @stellar/mpp.
import { Account, Address, Keypair, Networks, Operation, TransactionBuilder, authorizeInvocation, nativeToScVal, rpc, xdr } from "@stellar/stellar-sdk";
import { Credential, Method, z } from "mppx";

const NETWORK = "stellar:testnet";
const USDC = "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA";
const NOBODY = "GAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAWHF";
const LEDGER_MS = 5000;
const LONGEST_MS = 300_000;

const charge = Method.from({
  name: "stellar",
  intent: "charge",
  schema: {
    credential: { payload: z.object({ type: z.string(), transaction: z.string() }) },
    request: z.object({ amount: z.string(), currency: z.string(), recipient: z.string(), methodDetails: z.object({ network: z.string() }) }),
  },
});

/** @param {{secret: string, rpcUrl: string, budget: bigint}} options */
export function stellarCharge({ secret, rpcUrl, budget }) {
  const key = Keypair.fromSecret(secret);
  return Method.toClient(charge, {
    canHandleChallenge: ({ challenge: { request } }) =>
      request.methodDetails?.network === NETWORK && request.currency === USDC && /^[0-9]+$/.test(request.amount) && BigInt(request.amount) <= budget,

    async createCredential({ challenge }) {
      const { amount, recipient } = challenge.request;
      const args = [new Address(key.publicKey()).toScVal(), new Address(recipient).toScVal(), nativeToScVal(BigInt(amount), { type: "i128" })];
      const call = new xdr.InvokeContractArgs({ contractAddress: new Address(USDC).toScAddress(), functionName: "transfer", args });
      const invocation = new xdr.SorobanAuthorizedInvocation({ function: xdr.SorobanAuthorizedFunction.sorobanAuthorizedFunctionTypeContractFn(call), subInvocations: [] });

      const { sequence } = await new rpc.Server(rpcUrl).getLatestLedger();
      const lifetime = Math.min(Date.parse(challenge.expires) - Date.now(), LONGEST_MS);
      const entry = await authorizeInvocation(key, sequence + Math.floor(lifetime / LEDGER_MS), invocation, key.publicKey(), Networks.TESTNET);
      const transaction = new TransactionBuilder(new Account(NOBODY, "0"), { fee: "100", networkPassphrase: Networks.TESTNET })
        .addOperation(Operation.invokeHostFunction({ func: xdr.HostFunction.hostFunctionTypeInvokeContract(call), auth: [entry] }))
        .setTimeout(0)
        .build();
      return Credential.serialize({ challenge, payload: { type: "transaction", transaction: transaction.toXDR() } });
    },
  });
}
