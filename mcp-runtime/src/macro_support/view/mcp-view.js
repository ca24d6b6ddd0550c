// The view's side of MCP Apps. It defines `mcp`, and nothing else.
/* exported mcp */

/**
 * @typedef {{ content?: { type: string, text?: string }[], structuredContent?: Record<string, unknown>, isError?: boolean }} ToolResult
 * @typedef {{ theme?: string, locale?: string, toolInfo?: { tool: { name: string } }, styles?: { variables?: Record<string, string> },
 *   containerDimensions?: { height?: number, maxHeight?: number } }} HostContext
 */

var mcp = (() => {
  const root = document.documentElement;
  /** @type {Map<unknown, { resolve(result: never): void, reject(error: Error): void }>} */
  const waiting = new Map();
  /** @type {((result: ToolResult) => void)[]} */
  const listeners = [];
  /** @type {((host: HostContext) => void)[]} */
  const hostListeners = [];
  /** @type {ToolResult | undefined} */
  let lastResult;
  let lastId = 0;

  /** @param {object} message */
  function send(message) {
    // A sandboxed frame cannot know its host's origin.
    parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  }

  /** @type {<Result>(method: string, params: object) => Promise<Result>} */
  const request = (method, params) =>
    new Promise((resolve, reject) => {
      waiting.set(++lastId, { resolve, reject });
      send({ id: lastId, method, params });
    });

  /** @param {ToolResult} result */
  function deliver(result) {
    lastResult = result;
    for (const listener of listeners) listener(result);
  }

  /** @param {HostContext} changes */
  function follow(changes) {
    const { theme, styles, containerDimensions } = Object.assign(view.host, changes);
    if (theme) root.style.colorScheme = root.dataset.theme = theme;
    for (const [name, value] of Object.entries(styles?.variables ?? {})) root.style.setProperty(name, value ?? "");
    const room = containerDimensions?.height ?? containerDimensions?.maxHeight;
    root.style.setProperty("--mcp-max-height", room ? `${room}px` : "");
    for (const listener of hostListeners) listener(view.host);
  }

  function reportHeight() {
    const height = Math.ceil(root.getBoundingClientRect().height);
    send({ method: "ui/notifications/size-changed", params: { height } });
  }

  addEventListener("message", ({ source, data }) => {
    if (source !== parent || data?.jsonrpc !== "2.0") return;
    const { id, method, params, result, error } = data;
    if (method === undefined) {
      if (error) waiting.get(id)?.reject(new Error(error.message));
      else waiting.get(id)?.resolve(/** @type {never} */ (result));
      waiting.delete(id);
    } else if (id !== undefined) {
      const isKnown = method === "ping" || method === "ui/resource-teardown";
      send(isKnown ? { id, result: {} } : { id, error: { code: -32601, message: "Method not found" } });
    } else if (method === "ui/notifications/tool-input") {
      view.arguments = params?.arguments ?? {};
    } else if (method === "ui/notifications/tool-result") {
      deliver(params);
    } else if (method === "ui/notifications/tool-cancelled") {
      deliver({ isError: true, content: [{ type: "text", text: "The call was cancelled." }] });
    } else if (method === "ui/notifications/host-context-changed") {
      follow(params);
    }
  });

  async function shakeHands() {
    const appInfo = { name: document.title || "view", version: "1" };
    /** @type {{ hostContext?: HostContext }} */
    const answer = await request("ui/initialize", { protocolVersion: "2026-01-26", appInfo, appCapabilities: {} });
    follow(answer.hostContext ?? {});
    send({ method: "ui/notifications/initialized", params: {} });
    new ResizeObserver(reportHeight).observe(root);
  }

  const view = {
    /** @type {Record<string, unknown>} The arguments of the call that the view shows. */
    arguments: {},
    /** @type {HostContext} */
    host: {},
    /** @param {(result: ToolResult) => void} listener Also gets a result that came before it. */
    onResult(listener) {
      listeners.push(listener);
      if (lastResult) listener(lastResult);
    },
    /** @param {(host: HostContext) => void} listener Is called at once, and after each change. */
    onHost(listener) {
      hostListeners.push(listener);
      listener(view.host);
    },
    /** @type {<Result>(method: string, params?: object) => Promise<Result>} */
    request: (method, params = {}) => ready.then(() => request(method, params)),
    /** @type {(name: string, args?: object) => Promise<ToolResult>} */
    callTool: (name, args = {}) => view.request("tools/call", { name, arguments: args }),
  };
  const ready = shakeHands();
  return view;
})();
