// Prints the deployment bytecode of contracts/eip3009/Token.sol. After changing the contract:
//
//   node tests/interop/retry/compile-token.mjs > crates/retry/src/chain/evm/token.hex
import { readFileSync } from "node:fs";
import solc from "solc";

const source = new URL("../../../contracts/eip3009/Token.sol", import.meta.url);
const input = {
  language: "Solidity",
  // Without metadata the bytes depend on the code and the compiler's version alone.
  settings: {
    evmVersion: "paris",
    metadata: { appendCBOR: false, bytecodeHash: "none" },
    optimizer: { enabled: true, runs: 200 },
    outputSelection: { "*": { Token: ["evm.bytecode.object"] } },
  },
  sources: { "Token.sol": { content: readFileSync(source, "utf8") } },
};

const output = JSON.parse(solc.compile(JSON.stringify(input)));
if (output.errors?.length) {
  throw new Error(output.errors.map((error) => error.formattedMessage).join("\n"));
}
console.log(output.contracts["Token.sol"].Token.evm.bytecode.object);
