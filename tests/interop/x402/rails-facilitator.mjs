// A facilitator on the official EVM or Solana scheme, whose key is FACILITATOR_KEY.
//   EVM_RPC_URL=<url> node rails-facilitator.mjs eip155:84532
//   SVM_RPC_URL=<url> node rails-facilitator.mjs solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1
import { createKeyPairSignerFromBytes, getBase58Encoder } from "@solana/kit";
import { x402Facilitator } from "@x402/core/facilitator";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { ExactEvmScheme } from "@x402/evm/exact/facilitator";
import { toFacilitatorSvmSigner } from "@x402/svm";
import { ExactSvmScheme } from "@x402/svm/exact/facilitator";
import { createWalletClient, http, nonceManager, publicActions } from "viem";
import { privateKeyToAccount } from "viem/accounts";
import { baseSepolia } from "viem/chains";
import { serveFacilitator } from "./facilitator-http.mjs";
import { loopback, required } from "./loopback.mjs";

function evm(key) {
  const account = privateKeyToAccount(key, { nonceManager });
  const transport = http(loopback(required("EVM_RPC_URL")));
  const client = createWalletClient({ account, chain: baseSepolia, transport, pollingInterval: 200 }).extend(publicActions);
  return new ExactEvmScheme(toFacilitatorEvmSigner({ ...client, address: account.address }));
}

async function solana(key) {
  const signer = await createKeyPairSignerFromBytes(getBase58Encoder().encode(key));
  return new ExactSvmScheme(toFacilitatorSvmSigner(signer, { defaultRpcUrl: loopback(required("SVM_RPC_URL")) }));
}

const network = process.argv[2];
const scheme = await (network.startsWith("eip155:") ? evm : solana)(required("FACILITATOR_KEY"));
await serveFacilitator(new x402Facilitator().register(network, scheme), network);
