// Handlers that ask questions, in both eras and across replicas.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";

import { type Place, TRANSPORTS, VERSIONS, type Version, connect, place } from "./support/clients.ts";
import { type Env, STATE_KEY, balance, serveHttp, temporaryFolder } from "./support/processes.ts";
import { startRedis } from "./support/redis.ts";

const FIXTURE = "conformance-fixture";

async function assertDialogue(t: TestContext, version: Version, server: Place): Promise<void> {
  const asked: string[] = [];
  const fillIn = (message: string): Env => (asked.push(message) === 1 ? { name: "Ada" } : { color: "green" });
  const client = await connect(t, version, server, fillIn);
  const result = await client.call("test_input_required_result_multi_round", {});
  assert.equal(result.content[0].text, "Ada likes green");
  assert.deepEqual(asked.slice(1), ["What color does Ada like?"]);
}

for (const version of VERSIONS) {
  for (const transport of TRANSPORTS) {
    test(`${version} answers two questions over ${transport}`, async (t) => {
      await assertDialogue(t, version, await place(t, transport, FIXTURE));
    });
  }
}

test("each modern round lands on another replica", async (t) => {
  const start = () => serveHttp(t, FIXTURE, { MCP_STATE_KEY: STATE_KEY });
  const nginx = await balance(t, [await start(), await start(), await start()]);
  await assertDialogue(t, "2.6 modern", nginx);
  await nginx.stop();
  assert.equal(new Set(nginx.served().slice(-3)).size, 3);
});

// With their default options, both official clients are legacy ones.
for (const version of ["2.6 legacy", "1.32"] as const) {
  test(`${version} answers in a session that the server keeps`, async (t) => {
    await assertDialogue(t, version, await place(t, "http", FIXTURE, { MCP_HTTP_SESSIONS: "true" }));
  });

  test(`${version} confirms writes through nginx, whichever replica gets the answer`, async (t) => {
    const WRITES = 6;
    const redis = await startRedis(t);
    const start = () => serveHttp(t, FIXTURE, redis.env);
    const nginx = await balance(t, [await start(), await start(), await start()]);
    const file = join(temporaryFolder(t), "marks");
    const asked: string[] = [];
    const client = await connect(t, version, nginx, (message) => (asked.push(message), {}));
    for (let write = 0; write < WRITES; write += 1) {
      const result = await client.call("confirmed_write", { file });
      assert.ok(!result.isError, JSON.stringify(result));
    }
    assert.deepEqual(asked, Array(WRITES).fill("Write?"));
    assert.equal(readFileSync(file, "utf8"), "written\n".repeat(WRITES));

    await nginx.stop();
    // Each write is two requests, its call and its answer, which nginx logs in either order.
    const served = nginx.served().slice(-2 * WRITES);
    assert.equal(new Set(served).size, 3);
    assert.ok(served.some((port, index) => index % 2 === 0 && port !== served[index + 1]), `${served}`);
  });
}
