// The three model APIs, as far as a conversation of tool calls needs them.

import assert from "node:assert/strict";
import type { Api, Tool } from "./model.ts";

interface Block {
  type: string;
  text?: string;
  source?: { data: string };
  tool_use_id?: string;
  is_error?: boolean;
  content?: string | Block[];
}

interface Messages {
  tools?: { name: string; description: string; input_schema: Tool["schema"] }[];
  messages: { content: string | Block[] }[];
}

const blocks = (content: string | Block[] = []): Block[] => (typeof content === "string" ? [{ type: "text", text: content }] : content);

export const anthropic: Api<Messages> = {
  path: /^\/v1\/messages(\?|$)/,
  tools: ({ tools = [] }) => tools.map(({ name, description, input_schema }) => ({ name, description, schema: input_schema })),
  shown({ messages }, id) {
    const result = messages.flatMap(({ content }) => blocks(content)).find((block) => block.tool_use_id === id);
    assert.ok(result, `no result for ${id}`);
    return {
      text: blocks(result.content).flatMap((block) => block.text ?? []).join("\n"),
      images: blocks(result.content).flatMap((block) => block.source?.data ?? []),
      isError: result.is_error ?? false,
    };
  },
  turn(call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const block = call ? { type: "tool_use", id: call.id, name: call.tool.name, input: {} } : { type: "text", text: "" };
    const delta = call ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) } : { type: "text_delta", text: "Done." };
    return [
      { type: "message_start", message: { id: `msg_${call?.id}`, type: "message", role: "assistant", model: "scripted", content: [], usage } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

interface Definition {
  name?: string;
  description: string;
  parameters: Tool["schema"];
  tools?: Definition[];
}

interface Responses {
  tools?: Definition[];
  input: { type: string; call_id?: string; tools?: Definition[]; output?: string | { text?: string; image_url?: string }[] }[];
}

export const openai: Api<Responses> = {
  path: /^\/v1\/responses$/,
  tools: (request) =>
    [request, ...request.input]
      .flatMap(({ tools = [] }) => tools)
      .flatMap((outer) =>
        (outer.tools ?? [outer]).map(({ name = "", description, parameters }) => ({
          name,
          namespace: outer.tools && outer.name,
          description,
          schema: parameters,
        })),
      ),
  shown({ input }, id) {
    const output = input.find((item) => item.type.endsWith("_call_output") && item.call_id === id)?.output;
    assert.ok(output !== undefined, `no result for ${id}`);
    const parts = typeof output === "string" ? [{ text: output }] : output;
    return {
      text: parts.flatMap((part) => part.text ?? []).join("\n"),
      images: parts.flatMap((part) => part.image_url?.split(",")[1] ?? []),
    };
  },
  turn(call) {
    const named = call && { call_id: call.id, name: call.tool.name, namespace: call.tool.namespace };
    const item = !call
      ? { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] }
      : typeof call.input === "string"
        ? { type: "custom_tool_call", ...named, input: call.input }
        : { type: "function_call", ...named, arguments: JSON.stringify(call.input) };
    const response = { id: `resp_${call?.id}` };
    return [{ type: "response.created", response }, { type: "response.output_item.done", item }, { type: "response.completed", response }];
  },
};

interface Part {
  text?: string;
  inlineData?: { data: string };
  functionResponse?: { response: { output?: string; error?: string }; parts?: Part[] };
}

interface Contents {
  tools?: { functionDeclarations?: { name: string; description: string; parametersJsonSchema: Tool["schema"] }[] }[];
  contents: { parts: Part[] }[];
}

export const gemini: Api<Contents> = {
  path: /:streamGenerateContent/,
  tools: ({ tools = [] }) =>
    tools
      .flatMap((group) => group.functionDeclarations ?? [])
      .map(({ name, description, parametersJsonSchema }) => ({ name, description, schema: parametersJsonSchema })),
  // The host makes its own ids, so the result is taken from the last turn that has one.
  shown({ contents }) {
    const start = contents.findLastIndex(({ parts }) => parts.some((part) => part.functionResponse));
    const parts = contents.slice(start).flatMap((content) => content.parts);
    const result = parts.find((part) => part.functionResponse)?.functionResponse;
    assert.ok(result, "no result");
    return {
      text: result.response.output ?? result.response.error ?? "",
      images: [...parts, ...(result.parts ?? [])].flatMap((part) => part.inlineData?.data ?? []),
      isError: result.response.error !== undefined,
    };
  },
  turn(call) {
    const part = call ? { functionCall: { id: call.id, name: call.tool.name, args: call.input } } : { text: "Done." };
    const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }], usageMetadata }];
  },
};
