// Mints and token accounts: writing them for set-up, and reading balances as an RPC reports them.
import { kit, token } from "./packages.mjs";

/** @typedef {import("@solana/kit").Address} Address */
/** @typedef {import("litesvm").LiteSVM} LiteSVM */
/** @typedef {{address: Address, program: Address, decimals: number}} Mint */

const PROGRAMS = [token.TOKEN_PROGRAM_ADDRESS, "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb"];
/** How Token-2022 marks a token account that has extensions, in the byte after its plain state. */
const ACCOUNT_MARK = 2;

/**
 * @param {LiteSVM} svm
 * @param {Address} address
 * @param {Address} programAddress
 * @param {import("@solana/kit").ReadonlyUint8Array} state
 */
function write(svm, address, programAddress, state) {
  const space = BigInt(state.length);
  const lamports = kit.lamports(svm.minimumBalanceForRentExemption(space));
  svm.setAccount({ address, programAddress, data: Uint8Array.from(state), executable: false, lamports, space });
}

/**
 * @param {LiteSVM} svm
 * @param {Mint} mint
 */
export function createMint(svm, { address, program, decimals }) {
  const state = { mintAuthority: null, freezeAuthority: null, supply: 2n ** 63n, decimals, isInitialized: true };
  write(svm, address, program, token.getMintEncoder().encode(state));
}

/**
 * Makes the owner's associated token account hold exactly `amount`.
 * @param {LiteSVM} svm
 * @param {Mint} mint
 * @param {Address} owner
 * @param {bigint} amount
 */
export async function setBalance(svm, { address: mint, program }, owner, amount) {
  const [address] = await token.findAssociatedTokenPda({ mint, owner, tokenProgram: program });
  const unset = { delegate: null, delegatedAmount: 0, isNative: null, closeAuthority: null };
  const state = { mint, owner, amount, state: token.AccountState.Initialized, ...unset };
  write(svm, address, program, token.getTokenEncoder().encode(state));
}

/**
 * What a token account holds, or nothing if the address is not one.
 * @param {LiteSVM} svm
 * @param {Address} address
 */
export function balance(svm, address) {
  const account = svm.getAccount(address);
  if (!account.exists || !PROGRAMS.includes(account.programAddress)) return undefined;
  const plain = token.getTokenSize();
  if (account.data.length !== plain && account.data[plain] !== ACCOUNT_MARK) return undefined;
  const { mint, owner, amount } = token.getTokenDecoder().decode(account.data);
  const minted = svm.getAccount(mint);
  if (!minted.exists) return undefined;
  const { decimals } = token.getMintDecoder().decode(minted.data);
  const uiAmount = Number(amount) / 10 ** decimals;
  const uiTokenAmount = { amount: String(amount), decimals, uiAmount, uiAmountString: String(uiAmount) };
  return { mint, owner, programId: account.programAddress, uiTokenAmount };
}
