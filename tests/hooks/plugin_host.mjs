// Stands in for OpenCode or OpenClaw: loads a plugin, and makes one call for each line of stdin.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [host, path, directory] = process.argv.slice(2);
const plugin = await import(pathToFileURL(path));
const warnings = [];
const hooks = {};
if (host === "opencode") {
  const client = { tui: { showToast: async ({ body }) => warnings.push(body.message) } };
  for (const start of Object.values(plugin)) Object.assign(hooks, await start({ client, directory }));
} else {
  const logger = { warn: (message) => warnings.push(message) };
  plugin.default.register({ logger, on: (name, handler) => (hooks[name] = handler) });
}
for await (const line of createInterface({ input: process.stdin })) {
  const calls = JSON.parse(line);
  const results = await Promise.all(calls.map(([name, ...given]) => hooks[name](...given)));
  console.log(JSON.stringify({ result: results.at(-1) ?? null, given: calls.at(-1), warnings }));
}
