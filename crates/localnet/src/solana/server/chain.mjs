// Slots and history around LiteSVM, which runs transactions but keeps no blocks.
import { createHash, randomBytes } from "node:crypto";
import { kit, litesvm } from "./packages.mjs";
import { balance } from "./tokens.mjs";

/** @typedef {import("@solana/kit").Address} Address */
/** @typedef {ReturnType<typeof parse>} Parsed */
/** @typedef {{err: unknown, logs: string[], unitsConsumed: number}} Outcome */
/** @typedef {{transaction: Parsed, slot: number, meta: {err: unknown} & Record<string, unknown>}} Landed */

/** How many blocks may follow a blockhash while it is still accepted. */
export const MAX_AGE = 150;
/** The chain starts with a past, so that an expired blockhash can be had at once. */
const FIRST_SLOTS = 1000;
const SLOT_MS = 400;
const MAX_TRANSACTION_BYTES = 1232;
const MEMO_PROGRAM = "MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr";

/**
 * Reads a legacy or version 0 transaction, or throws.
 * @param {Uint8Array} bytes
 */
export function parse(bytes) {
  if (bytes.length > MAX_TRANSACTION_BYTES) throw new Error(`longer than ${MAX_TRANSACTION_BYTES} bytes`);
  const signed = kit.getTransactionDecoder().decode(bytes);
  const message = kit.getCompiledTransactionMessageDecoder().decode(signed.messageBytes);
  if (message.version !== "legacy" && message.version !== 0) throw new Error("not legacy or version 0");
  const accounts = message.staticAccounts;
  const memos = message.instructions
    .filter((call) => accounts[call.programAddressIndex] === MEMO_PROGRAM)
    .map(({ data = new Uint8Array() }) => `[${data.length}] ${Buffer.from(data)}`);
  return {
    bytes,
    signed,
    accounts,
    id: kit.getBase58Decoder().decode(signed.signatures[accounts[0]] ?? new Uint8Array(64)),
    version: message.version,
    blockhash: message.lifetimeToken,
    memo: memos.join("; ") || null,
  };
}

/**
 * An error in the RPC's JSON. LiteSVM names errors only in its debug text, such as
 * `err: InstructionError(2, Custom(1)), meta:`.
 * @param {import("litesvm").FailedTransactionMetadata} failure
 */
function errorJson(failure) {
  const text = /err: (.*?), meta:/.exec(failure.toString())?.[1] ?? "SanitizeFailure";
  const [, index, cause] = /^InstructionError\((\d+), (.*)\)$/.exec(text) ?? [];
  if (!cause) return text;
  const code = /^Custom\((\d+)\)$/.exec(cause)?.[1];
  return { InstructionError: [Number(index), code ? { Custom: Number(code) } : cause] };
}

/** @type {(err: string) => Outcome} */
const refused = (err) => ({ err, logs: [], unitsConsumed: 0 });

/** One transaction to a slot, each final at once. No slot is skipped, so slots are block heights. */
export class Chain {
  // LiteSVM accepts only its own latest blockhash, so their age is checked here.
  svm = new litesvm.LiteSVM().withBlockhashCheck(false).withTransactionHistory(0n);
  /** @type {Map<string, Landed>} Oldest first. */
  landed = new Map();
  /** @type {number[]} Each slot's time, in Unix seconds. */
  times = [];
  #seed = randomBytes(32);

  constructor() {
    const start = Date.now() - FIRST_SLOTS * SLOT_MS;
    for (let slot = 0; slot <= FIRST_SLOTS; slot++) this.times.push(Math.floor((start + slot * SLOT_MS) / 1000));
  }

  get slot() {
    return this.times.length - 1;
  }

  /** @param {number} slot */
  blockhash(slot) {
    return kit.getBase58Decoder().decode(this.#hash(slot));
  }

  /** @param {string} blockhash */
  isRecent(blockhash) {
    const bytes = Buffer.from(kit.getBase58Encoder().encode(blockhash));
    return Array.from({ length: MAX_AGE + 1 }).some((_, age) => this.#hash(this.slot - age).equals(bytes));
  }

  closeSlot() {
    this.times.push(Math.max(Math.floor(Date.now() / 1000), this.times[this.slot]));
  }

  /**
   * Runs a transaction without keeping its effects.
   * @param {Parsed} transaction
   * @param {{sigVerify?: boolean, replaceRecentBlockhash?: boolean}} options
   */
  simulate(transaction, { sigVerify = false, replaceRecentBlockhash = false }) {
    const refusal = this.#admit(transaction, sigVerify, !replaceRecentBlockhash);
    return refusal ?? this.#outcome(this.svm.simulateTransaction(transaction.signed));
  }

  /**
   * Puts a transaction in a slot if it pays its fee, even if it then fails. Any other is dropped.
   * @param {Parsed} transaction
   */
  send(transaction) {
    if (this.#admit(transaction, true, true)) return;
    const before = this.#balances(transaction);
    const { err, logs, unitsConsumed } = this.#outcome(this.svm.sendTransaction(transaction.signed));
    const after = this.#balances(transaction);
    if (err && before.lamports[0] === after.lamports[0]) return;
    this.closeSlot();
    const meta = {
      err,
      status: err ? { Err: err } : { Ok: null },
      fee: before.lamports.reduce((sum, lamports, index) => sum + (lamports - after.lamports[index]), 0),
      preBalances: before.lamports,
      postBalances: after.lamports,
      preTokenBalances: before.tokens,
      postTokenBalances: after.tokens,
      logMessages: logs,
      computeUnitsConsumed: unitsConsumed,
      innerInstructions: null,
      rewards: [],
    };
    this.landed.set(transaction.id, { transaction, slot: this.slot, meta });
  }

  /** @param {number} slot */
  #hash(slot) {
    return createHash("sha256").update(this.#seed).update(String(slot)).digest();
  }

  /**
   * Readies the engine for the next slot, unless the transaction cannot be in it.
   * @param {Parsed} transaction
   * @param {boolean} signed
   * @param {boolean} recent
   */
  #admit(transaction, signed, recent) {
    if (signed && !kit.isFullySignedTransaction(transaction.signed)) return refused("SignatureFailure");
    if (recent && !this.isRecent(transaction.blockhash)) return refused("BlockhashNotFound");
    // Like a validator, know a transaction by its message: a simulation may come without signatures.
    const message = Buffer.from(transaction.signed.messageBytes);
    const repeats = (/** @type {Landed} */ old) => message.equals(Buffer.from(old.transaction.signed.messageBytes));
    if (recent && [...this.landed.values()].slice(-MAX_AGE - 1).some(repeats)) return refused("AlreadyProcessed");
    const clock = this.svm.getClock();
    clock.slot = BigInt(this.slot + 1);
    clock.unixTimestamp = BigInt(Math.floor(Date.now() / 1000));
    this.svm.withSigverify(signed).setClock(clock);
    return undefined;
  }

  /**
   * @param {ReturnType<Chain["svm"]["sendTransaction" | "simulateTransaction"]>} result
   * @returns {Outcome}
   */
  #outcome(result) {
    const meta = "meta" in result ? result.meta() : result;
    const err = result instanceof litesvm.FailedTransactionMetadata ? errorJson(result) : null;
    return { err, logs: meta.logs(), unitsConsumed: Number(meta.computeUnitsConsumed()) };
  }

  /** @param {Parsed} transaction */
  #balances({ accounts }) {
    return {
      lamports: accounts.map((address) => Number(this.svm.getBalance(address) ?? 0)),
      tokens: accounts.flatMap((address, accountIndex) => {
        const held = balance(this.svm, address);
        return held ? [{ accountIndex, ...held }] : [];
      }),
    };
  }
}
