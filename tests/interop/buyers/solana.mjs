// @x402/fetch on Solana's devnet, with a budget of 0.05 USDC.
import { createKeyPairSignerFromBytes, getBase58Encoder } from "@solana/kit";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { ExactSvmScheme } from "@x402/svm/exact/client";

const { SVM_PRIVATE_KEY: key, SVM_RPC_URL: rpcUrl, TARGET_URL } = process.env;
const signer = await createKeyPairSignerFromBytes(getBase58Encoder().encode(key));
const client = new x402Client()
  .register("solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1", new ExactSvmScheme(signer, { rpcUrl }))
  .setSpendControls({ maxAmountPerPayment: "$0.05" });

const response = await wrapFetchWithPayment(fetch, client)(TARGET_URL, { redirect: "manual" });
process.exitCode = response.ok ? 0 : 1;
