// Drives `counterfoil mcp` with the official MCP SDK's client, which checks every structured
// result against the tool's output schema. The argument is JSON: the binary and the targets.
import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const { command, x402, facilitator, charge, channel, contract } = JSON.parse(process.argv[2]);
const CLOSE = "mpp_channel_test_with_close";
const ALWAYS = ["x402_test", "facilitator_test", "mpp_charge_test", "mpp_channel_test", "verify_record"];

async function withServer(variables, use) {
  const client = new Client({ name: "interop", version: "1" });
  const env = { ...process.env, ...variables };
  await client.connect(new StdioClientTransport({ command, args: ["mcp"], env, stderr: "ignore" }));
  try {
    const { tools } = await client.listTools();
    await use(client, new Set(tools.map((tool) => tool.name)));
  } finally {
    await client.close();
  }
}

async function call(client, name, args, onprogress = () => {}) {
  const options = { onprogress, timeout: 600_000 };
  const result = await client.callTool({ name, arguments: args }, undefined, options);
  assert.equal(result.isError, false, result.content[0].text);
  return result.structuredContent;
}

/** Runs a suite that must pass, and returns its result with a lookup of each check's status. */
async function passes(client, name, args) {
  let notifications = 0;
  const result = await call(client, name, args, () => notifications++);
  assert.equal(result.outcome, "conformant", JSON.stringify(result, null, 2));
  assert.ok(notifications > 0, `${name} reported no progress`);
  return { ...result, status: (id) => result.results.find((row) => row.id === id).status };
}

await withServer({}, async (client, tools) => {
  assert.deepEqual(tools, new Set(ALWAYS));
  const closing = { name: CLOSE, arguments: { target: channel, destructiveChannel: contract } };
  await assert.rejects(client.callTool(closing), /no such tool/);

  const seller = await passes(client, "x402_test", { target: x402 });
  assert.equal(seller.status("X402-06"), "PASS");
  const charged = await passes(client, "mpp_charge_test", { target: charge });
  assert.equal(charged.status("MPP-01"), "PASS");
  const vouched = await passes(client, "mpp_channel_test", { target: channel, channel: contract });
  assert.deepEqual([vouched.status("MPP-12"), vouched.status("MPP-13")], ["PASS", "SKIP"]);
  await passes(client, "facilitator_test", { target: facilitator, only: ["FAC-03"] });

  const { result, conformant } = await call(client, "verify_record", { record: charged.record });
  assert.deepEqual([result, conformant], ["verified", true]);
  const { resources } = await client.listResources();
  const { contents } = await client.readResource({ uri: resources[0].uri });
  assert.match(contents[0].text, /X402-06/);
});

await withServer({ WASIT_ALLOW_DESTRUCTIVE: "1" }, async (client, tools) => {
  assert.deepEqual(tools, new Set([...ALWAYS, CLOSE]));
  const closed = await passes(client, CLOSE, { target: channel, destructiveChannel: contract, only: ["MPP-13"] });
  assert.equal(closed.status("MPP-13"), "PASS");
  console.log("the channel is closed");
});
