// The benchmark's tools on the official TypeScript SDK. Plain JavaScript, so that Node runs it as it is.

import { createServer } from "node:http";
import process from "node:process";
import { McpServer, createMcpHandler } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const Row = z.object({
  id: z.int().nonnegative(),
  name: z.string(),
  email: z.string(),
  score: z.number(),
  active: z.boolean(),
  tags: z.array(z.string()),
});

// HTTP makes a server for each request, so the schemas are built once, out here.
const echo = { description: "Return the text.", inputSchema: z.object({ text: z.string() }) };
const rows = {
  description: "Build rows.",
  inputSchema: z.object({ count: z.int().nonnegative() }),
  outputSchema: z.object({ items: z.array(Row) }),
};
const ingest = {
  description: "Count rows and sum their scores.",
  inputSchema: z.object({ rows: z.array(Row) }),
  outputSchema: z.object({ count: z.int(), total: z.number() }),
};

/**
 * @param {number} id
 * @returns {z.infer<typeof Row>}
 */
function row(id) {
  return {
    id,
    name: `user-${id}`,
    email: `user-${id}@example.com`,
    score: id * 1.5,
    active: id % 2 === 0,
    tags: ["alpha", "beta"],
  };
}

/**
 * @param {Record<string, unknown>} data
 * @returns {import("@modelcontextprotocol/server").CallToolResult}
 */
function structured(data) {
  return { content: [{ type: "text", text: JSON.stringify(data) }], structuredContent: data };
}

/** @returns {McpServer} */
function bench() {
  const server = new McpServer({ name: "bench", version: "1.0.0" });
  server.registerTool("echo", echo, ({ text }) => ({ content: [{ type: "text", text }] }));
  server.registerTool("rows", rows, ({ count }) =>
    structured({ items: Array.from({ length: count }, (_, id) => row(id)) }),
  );
  server.registerTool("ingest", ingest, ({ rows }) =>
    structured({ count: rows.length, total: rows.reduce((sum, { score }) => sum + score, 0) }),
  );
  return server;
}

if (process.env.PORT) {
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  const handler = toNodeHandler(createMcpHandler(bench));
  // A connection is idle while the other servers take their turns.
  createServer({ keepAliveTimeout: 60_000 }, handler).listen(Number(process.env.PORT), "127.0.0.1");
} else {
  serveStdio(bench);
}
