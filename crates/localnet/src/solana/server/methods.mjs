// The methods of Solana's JSON-RPC that buyers, facilitators and verifiers use.
import { MAX_AGE, parse } from "./chain.mjs";
import { kit } from "./packages.mjs";
import { balance } from "./tokens.mjs";

/** @typedef {Record<string, (...params: any[]) => unknown>} Methods */

export const INVALID_PARAMS = -32602;
const PREFLIGHT_FAILED = -32002;
const BAD_SIGNATURE = -32003;
const BLOCK_NOT_AVAILABLE = -32004;
const UNSUPPORTED_VERSION = -32015;
const MAX_SIGNATURES = 1000;

export class RpcError extends Error {
  /**
   * @param {number} code
   * @param {string} message
   * @param {unknown} [data]
   */
  constructor(code, message, data) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

/** @type {(text: string, encoding?: string) => ReturnType<typeof parse>} */
const decode = (text, encoding = "base58") =>
  parse(Uint8Array.from((encoding === "base64" ? kit.getBase64Encoder() : kit.getBase58Encoder()).encode(text)));

/** @type {(bytes: Uint8Array, encoding?: string) => [string, string]} */
function encode(bytes, encoding) {
  if (encoding !== "base64") throw new RpcError(INVALID_PARAMS, 'this chain answers only with encoding "base64"');
  return [Buffer.from(bytes).toString("base64"), encoding];
}

/**
 * @param {import("./chain.mjs").Chain} chain
 * @param {string} genesisHash
 * @returns {Methods}
 */
export function methods(chain, genesisHash) {
  const { svm, landed, times } = chain;
  const inContext = (/** @type {unknown} */ value) => ({ context: { slot: chain.slot }, value });
  const status = (/** @type {import("./chain.mjs").Landed} */ { slot, meta: { err } }) => ({
    slot,
    err,
    confirmationStatus: "finalized",
  });

  /** @type {(address: string, encoding?: string) => object | null} */
  function account(address, encoding) {
    const found = svm.getAccount(kit.address(address));
    if (!found.exists) return null;
    const { data, executable, lamports, programAddress: owner } = found;
    return { data: encode(data, encoding), executable, lamports: Number(lamports), owner, rentEpoch: 0, space: data.length };
  }

  /** @param {number} slot */
  function timeOf(slot) {
    if (!Number.isInteger(slot)) throw new RpcError(INVALID_PARAMS, "the slot is not a whole number");
    if (!(slot in times)) throw new RpcError(BLOCK_NOT_AVAILABLE, `Block not available for slot ${slot}`);
    return times[slot];
  }

  return {
    getHealth: () => "ok",
    getVersion: () => ({ "solana-core": "litesvm", "counterfoil-sandbox": true }),
    getGenesisHash: () => genesisHash,
    getSlot: () => chain.slot,
    getBlockHeight: () => chain.slot,
    getFirstAvailableBlock: () => 0,
    minimumLedgerSlot: () => 0,
    getBlockTime: timeOf,
    getLatestBlockhash: () =>
      inContext({ blockhash: chain.blockhash(chain.slot), lastValidBlockHeight: chain.slot + MAX_AGE }),
    isBlockhashValid: (hash) => inContext(chain.isRecent(kit.blockhash(hash))),

    getBlocks: (first, last) => [...times.keys()].slice(first, Number.isInteger(last) ? last + 1 : undefined),
    getBlocksWithLimit: (first, limit) => [...times.keys()].slice(first, first + limit),
    getBlock(slot, { transactionDetails } = {}) {
      const blockTime = timeOf(slot);
      if (transactionDetails !== "none") {
        throw new RpcError(INVALID_PARAMS, 'this chain answers only with transactionDetails "none"');
      }
      const parentSlot = Math.max(slot - 1, 0);
      const [blockhash, previousBlockhash] = [chain.blockhash(slot), chain.blockhash(parentSlot)];
      return { blockhash, previousBlockhash, parentSlot, blockHeight: slot, blockTime };
    },

    getBalance: (address) => inContext(Number(svm.getBalance(kit.address(address)) ?? 0)),
    getAccountInfo: (address, { encoding } = {}) => inContext(account(address, encoding)),
    getMultipleAccounts: (/** @type {string[]} */ addresses, { encoding = "base64" } = {}) =>
      inContext(addresses.map((address) => account(address, encoding))),
    getMinimumBalanceForRentExemption: (bytes) => Number(svm.minimumBalanceForRentExemption(BigInt(bytes))),
    getTokenAccountBalance(address) {
      const held = balance(svm, kit.address(address));
      if (!held) throw new RpcError(INVALID_PARAMS, "Invalid param: could not find account");
      return inContext(held.uiTokenAmount);
    },

    simulateTransaction: (text, options = {}) =>
      inContext({ accounts: null, returnData: null, ...chain.simulate(decode(text, options.encoding), options) }),

    // Like a real node, it answers with the id whether or not the transaction then lands.
    sendTransaction(text, { encoding, skipPreflight = false } = {}) {
      const transaction = decode(text, encoding);
      const preflight = skipPreflight ? undefined : chain.simulate(transaction, { sigVerify: true });
      if (preflight?.err === "SignatureFailure") {
        throw new RpcError(BAD_SIGNATURE, "Transaction signature verification failure");
      }
      if (preflight?.err) {
        const message = `Transaction simulation failed: ${JSON.stringify(preflight.err)}`;
        throw new RpcError(PREFLIGHT_FAILED, message, preflight);
      }
      chain.send(transaction);
      return transaction.id;
    },

    getSignatureStatuses: (/** @type {string[]} */ ids) =>
      inContext(ids.map((id) => landed.get(id)).map((found) => (found ? { ...status(found), confirmations: null } : null))),

    getSignaturesForAddress(address, { before, until, limit = MAX_SIGNATURES } = {}) {
      const named = kit.address(address);
      const end = before ? (landed.get(before)?.slot ?? 0) : Infinity;
      const start = landed.get(until)?.slot ?? 0;
      return [...landed.values()]
        .filter(({ slot, transaction }) => start < slot && slot < end && transaction.accounts.includes(named))
        .reverse()
        .slice(0, Math.min(limit, MAX_SIGNATURES))
        .map((found) => {
          const { id, memo } = found.transaction;
          return { ...status(found), signature: id, memo, blockTime: times[found.slot] };
        });
    },

    getTransaction(id, { encoding, maxSupportedTransactionVersion } = {}) {
      const found = landed.get(kit.signature(id));
      if (!found) return null;
      const { slot, meta, transaction: { bytes, version } } = found;
      if (version === 0 && maxSupportedTransactionVersion === undefined) {
        throw new RpcError(UNSUPPORTED_VERSION, "Transaction version (0) needs maxSupportedTransactionVersion");
      }
      return { slot, blockTime: times[slot], meta, version, transaction: encode(bytes, encoding) };
    },
  };
}
