// Real FastAPI, Django REST and Gitea, each through the description that it emits and its own authentication.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { before, test } from "node:test";

import type { Client } from "@modelcontextprotocol/client";

import { type Api, SECRET, inApis, serveApi, startGitea, startPython, walk } from "./support/apis.ts";
import { run } from "./support/processes.ts";

const LIMITS = [[100], [20], [7], [33, 1, 100]];
const NOTES = Array.from({ length: 230 }, (_, index) => ({ id: index + 1, state: (index + 1) % 3 ? "open" : "done" }));

before(() => run([inApis("install")]));

/** Every tool of the client lists the notes. */
async function assertAllNotes(client: Client, toolCount: number, limitSets = LIMITS): Promise<void> {
  const { tools } = await client.listTools();
  assert.equal(tools.length, toolCount);
  for (const { name } of tools) {
    for (const limits of limitSets) {
      assert.deepEqual(await walk(client, name, {}, limits), { items: NOTES }, `${name} at ${limits}`);
    }
    for (const state of ["done", "lost"]) {
      const items = NOTES.filter((note) => note.state === state);
      assert.deepEqual(await walk(client, name, { state }, [30]), { items }, `${name} of ${state} notes`);
    }
  }
}

test("FastAPI gives each note once, in every style of list", async (t) => {
  const api = await startPython(t, "fastapi_notes.py", "/openapi.json");
  assert.equal((await fetch(`${api.origin}/api/v1/pages`)).status, 401);
  await assertAllNotes(await serveApi(t, api, { OPENAPI_TOKEN: SECRET }), 7);
});

test("Django REST gives each note once, with every paginator", async (t) => {
  const api = await startPython(t, "django_notes.py", "/schema/");
  const anonymous = await fetch(`${api.origin}/api/whole/`);
  assert.deepEqual(await anonymous.json(), NOTES.slice(0, 3));
  await t.test("by token", async (t) => assertAllNotes(await serveApi(t, api, { OPENAPI_TOKEN: SECRET }), 8));
  await t.test("by login", async (t) => assertAllNotes(await serveApi(t, api, { OPENAPI_TOKEN: `reader:${SECRET}` }), 8, [[100]]));
});

type Gitea = Api & { token: string };
interface Operation {
  operationId: string;
  parameters?: { name: string; required?: boolean }[];
  responses: Record<string, { $ref?: string }>;
}

const GITEA_ARGUMENTS: Record<string, unknown> = { owner: "reader", repo: "notes", username: "reader", org: "team-0", index: "1" };
/** Each is more than Gitea's largest page of 50. */
const SEEDED = { issueListIssues: 110, issueListLabels: 60, issueGetMilestonesList: 60, issueGetComments: 60, orgGetAll: 55, orgListLabels: 60 };

function askGitea(gitea: Gitea, path: string, body?: object): Promise<Response> {
  const headers = { authorization: `token ${gitea.token}`, "content-type": "application/json" };
  return fetch(`${gitea.origin}/api/v1${path}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
}

async function seed(gitea: Gitea): Promise<void> {
  const add = async (count: number, path: string, body: (number: number) => object): Promise<void> => {
    for (let number = 0; number < count; number++) {
      const reply = await askGitea(gitea, path, body(number));
      assert.equal(reply.status, 201, await reply.text());
    }
  };
  const repository = "/repos/reader/notes";
  const label = (number: number): object => ({ name: `label-${number}`, color: "#336699" });
  await add(1, "/user/repos", () => ({ name: "notes", private: true, auto_init: true }));
  await add(SEEDED.issueListIssues, `${repository}/issues`, (number) => ({ title: `Issue ${number}` }));
  await add(SEEDED.issueListLabels, `${repository}/labels`, label);
  await add(SEEDED.issueGetMilestonesList, `${repository}/milestones`, (number) => ({ title: `Milestone ${number}` }));
  await add(SEEDED.issueGetComments, `${repository}/issues/1/comments`, (number) => ({ body: `Comment ${number}` }));
  await add(SEEDED.orgGetAll, "/orgs", (number) => ({ username: `team-${number}` }));
  await add(SEEDED.orgListLabels, "/orgs/team-0/labels", label);
}

/** The whole list as Gitea's manual says to read it, or nothing if the reply is no list. */
async function readDirectly(gitea: Gitea, path: string): Promise<unknown[] | undefined> {
  const items: unknown[] = [];
  let previous = "";
  for (let page = 1; ; page++) {
    const reply = await askGitea(gitea, `${path}?page=${page}&limit=50`);
    const text = await reply.text();
    const body = reply.status === 200 && reply.headers.get("content-type")?.includes("json") ? JSON.parse(text) : undefined;
    const list = Array.isArray(body) ? body : body?.data;
    if (!Array.isArray(list)) return page === 1 ? undefined : items;
    // Some lists ignore the page, and come whole each time.
    if (list.length === 0 || text === previous) return items;
    items.push(...list);
    previous = text;
  }
}

/** Other fields, such as the time of a user's last request, change during the test. */
function identity(item: unknown): unknown {
  const { id, sha, name } = item as Record<string, unknown>;
  return id ?? sha ?? name ?? item;
}

test("Gitea gives each item once, of every list that the seeded names can fill", async (t) => {
  const gitea = await startGitea(t);
  await seed(gitea);
  assert.equal((await fetch(`${gitea.origin}/api/v1/repos/reader/notes/issues`)).status, 404);
  const client = await serveApi(t, gitea, { OPENAPI_TOKEN: gitea.token });
  const paths: Record<string, { get?: Operation }> = JSON.parse(readFileSync(gitea.description, "utf8")).paths;
  const lengths: Record<string, number> = {};
  const faults: string[] = [];
  for (const [template, { get }] of Object.entries(paths)) {
    const required = get?.parameters?.filter((parameter) => parameter.required).map(({ name }) => name) ?? [];
    if (!get || !required.every((name) => name in GITEA_ARGUMENTS)) continue;
    const path = template.replace(/\{(\w+)\}/g, (_, name) => `${GITEA_ARGUMENTS[name]}`);
    const expected = (await readDirectly(gitea, path))?.map(identity);
    if (!expected) continue;
    lengths[get.operationId] = expected.length;
    const args = Object.fromEntries(required.map((name) => [name, GITEA_ARGUMENTS[name]]));
    for (const limits of LIMITS) {
      try {
        const { items, doubt } = await walk(client, get.operationId, args, limits);
        assert.equal(doubt, undefined);
        assert.deepEqual(items.map(identity), expected);
      } catch (error) {
        faults.push(`${get.operationId} of ${expected.length} at ${limits}: ${(error as Error).message.replace(/\s+/g, " ").slice(0, 300)}`);
      }
    }
  }
  const counts = Object.values(lengths);
  t.diagnostic(`walked ${counts.length} lists, of which ${counts.filter((count) => count > 50).length} have over 50 items`);
  assert.deepEqual(faults, []);
  assert.deepEqual({ ...lengths, ...SEEDED }, lengths);
});
