// Makes tool calls with the official TypeScript client, and prints the results.
// The arguments are a JSON list of [name, arguments], and the folder that has the SDK installed.

import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { join } from "node:path";

const [calls, folder] = process.argv.slice(2);
const require = createRequire(join(folder, "package.json"));
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

const client = new Client({ name: "test", version: "0" });
await client.connect(new StdioClientTransport({ command: "loopx", args: ["mcp"] }));
try {
  const { tools } = await client.listTools();
  const oversized = { name: "todo_add", arguments: { text: "x".repeat(2 ** 20) } };
  await assert.rejects(client.callTool(oversized), { code: -32600 });
  const results = [];
  for (const [name, values] of JSON.parse(calls)) {
    results.push(await client.callTool({ name, arguments: values }));
  }
  console.log(JSON.stringify({ tool_count: tools.length, results }));
} finally {
  await client.close();
}
