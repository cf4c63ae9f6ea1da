// mppx, the official MPP client, with a budget of 0.05 USDC.
import { Mppx } from "mppx/client";
import { stellarCharge } from "./stellar-charge.mjs";

const { MPP_PAYER_SECRET: secret, STELLAR_RPC_URL: rpcUrl, TARGET_URL } = process.env;
const methods = [stellarCharge({ secret, rpcUrl, budget: 500_000n })];
const mppx = Mppx.create({ methods, maxPaymentRetries: 1, polyfill: false });

const response = await mppx.fetch(TARGET_URL);
process.exitCode = response.ok ? 0 : 1;
