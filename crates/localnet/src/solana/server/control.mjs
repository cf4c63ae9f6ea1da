// The methods that only the local chain has: funds, and expiry without waiting.
import { randomUUID } from "node:crypto";
import { INVALID_PARAMS, RpcError } from "./methods.mjs";
import { kit } from "./packages.mjs";
import { setBalance } from "./tokens.mjs";

/** 100 SOL. */
const LAMPORTS = 100_000_000_000n;
const SYSTEM_PROGRAM = kit.address("11111111111111111111111111111111");
/** One call closes no more. The caller asks again. */
const SLOTS_PER_CALL = 10_000;
/** A run that died must not hold the chain for ever. */
const HOLD_MS = 60_000;

/**
 * @param {import("./chain.mjs").Chain} chain
 * @param {import("./tokens.mjs").Mint[]} mints
 * @returns {import("./methods.mjs").Methods}
 */
export function control(chain, mints) {
  /** @type {Map<string, number>} When each hold lapses. A hold stops one run from expiring another's payments. */
  const holds = new Map();
  return {
    sandbox_info: () => ({ instant: true, ledgerMs: null }),

    async sandbox_fund({ address: text, amount }) {
      const address = kit.address(text);
      for (const mint of mints) await setBalance(chain.svm, mint, address, BigInt(amount));
      const empty = { data: new Uint8Array(), space: 0n, executable: false, programAddress: SYSTEM_PROGRAM };
      chain.svm.setAccount({ address, lamports: kit.lamports(LAMPORTS), ...empty });
      return {};
    },

    sandbox_hold({ hold } = {}) {
      const name = hold ?? randomUUID();
      holds.set(name, performance.now() + HOLD_MS);
      return { hold: name };
    },

    sandbox_release({ hold }) {
      holds.delete(hold);
      return {};
    },

    sandbox_advance({ toLedger }) {
      if (!Number.isInteger(Number(toLedger))) throw new RpcError(INVALID_PARAMS, "toLedger is not a slot");
      const held = [...holds.values()].some((lapses) => lapses > performance.now());
      const last = held ? chain.slot : Math.min(Number(toLedger), chain.slot + SLOTS_PER_CALL);
      while (chain.slot < last) chain.closeSlot();
      return { latestLedger: chain.slot, closeTime: chain.times[chain.slot] };
    },
  };
}
