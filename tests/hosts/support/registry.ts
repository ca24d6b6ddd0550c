// An npm registry that keeps what `npm publish` sends it.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Machine } from "./machine.ts";

interface Published {
  _attachments: Record<string, { data: string }>;
}

/** Makes it the registry of the machine's npm. */
export async function npmRegistry(machine: Machine): Promise<void> {
  const files = new Map<string, Buffer | string>();
  const server = createServer(async (request, response) => {
    const path = request.url ?? "";
    if (request.method === "PUT") {
      const { _attachments, ...document } = (await json(request)) as Published;
      for (const [name, { data }] of Object.entries(_attachments)) files.set(`${path}/-/${name}`, Buffer.from(data, "base64"));
      files.set(path, JSON.stringify(document));
    }
    response.writeHead(files.has(path) ? 200 : 404).end(files.get(path));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  machine.t.after(() => server.close().closeAllConnections());
  const address = `//127.0.0.1:${(server.address() as AddressInfo).port}/`;
  machine.write(".npmrc", `registry=http:${address}\n${address}:_authToken=made-up\naudit=false\nupdate-notifier=false\n`);
}
