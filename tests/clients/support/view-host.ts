// Runs in the browser: a host for one view, on the official `AppBridge`.

import { AppBridge, type McpUiHostContext, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

type Call = { name: string; arguments?: Record<string, unknown> };
type Result = Parameters<AppBridge["sendToolResult"]>[0];

declare global {
  interface Window {
    /** The test passes it on to the server. */
    callTool(call: Call): Promise<Result>;
    show(html: string, call: Call, context: McpUiHostContext): Promise<void>;
    bridge: AppBridge;
  }
}

// What the extension tells hosts to apply to a view that declares no origin.
const POLICY =
  "default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; connect-src 'none'";

window.show = async (html, call, hostContext) => {
  await window.bridge?.close();
  document.body.replaceChildren();
  document.documentElement.style.colorScheme = hostContext.theme ?? "";
  const frame = document.createElement("iframe");
  frame.sandbox.add("allow-scripts");
  frame.setAttribute("csp", POLICY);
  frame.style.cssText = "display: block; width: 100%; height: 0; border: 0; outline: 1px solid #8886; border-radius: 8px";
  const inside = document.body.appendChild(frame).contentWindow as Window;

  const bridge = new AppBridge(null, { name: "test-host", version: "1" }, { serverTools: {} }, { hostContext });
  window.bridge = bridge;
  bridge.oncalltool = (asked) => window.callTool(asked);
  bridge.addEventListener("sizechange", ({ height }) => (frame.style.height = `${height}px`));
  const initialized = new Promise((resolve) => bridge.addEventListener("initialized", resolve));
  await bridge.connect(new PostMessageTransport(inside, inside));
  frame.srcdoc = html;
  await initialized;
  await bridge.sendToolInput({ arguments: call.arguments });
  await bridge.sendToolResult(await window.callTool(call));
};
