import { ExactStellarScheme } from "@x402/stellar/exact/server";

/** The official seller's scheme. This version predates payment flows, so it is given the default. */
export function sellerScheme() {
  return Object.assign(new ExactStellarScheme(), {
    defaultAssetTransferMethod: "default",
    paymentFlows: { default: { supported: ["authorization"], default: "authorization" } },
  });
}
