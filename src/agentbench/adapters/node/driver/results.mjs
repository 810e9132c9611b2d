// Turns what an agent returned into a reply.

import { AgentError, DriverError } from "./failures.mjs";

export async function toReply(returned) {
  if (typeof returned === "string") return { content: returned };
  if (returned instanceof Response) {
    const type = returned.headers.get("content-type") ?? "";
    return { response: { status: returned.status, type, body: await returned.text() } };
  }
  if (returned?.fullStream) return { content: await lastStepText(returned.fullStream) };
  if (returned?.[Symbol.asyncIterator]) return { content: await streamedText(returned) };
  if (returned && typeof returned === "object" && "finishReason" in returned) {
    return { content: "object" in returned ? JSON.stringify(returned.object) : returned.text };
  }
  const last = returned?.messages?.at?.(-1) ?? returned;
  if (isLangChainMessage(last)) return { content: messageText(last) };
  if (Array.isArray(returned)) return { steps: returned };
  if (["steps", "content", "toolCalls"].some((key) => returned?.[key] !== undefined)) {
    const { steps, content } = returned;
    return steps ? { steps, content } : { steps: [returned] };
  }
  const what = returned == null ? returned : `a value of type ${returned.constructor?.name}`;
  throw new DriverError(
    `The agent returned ${what}. Return text, a stream of text, a Response, a result of the AI ` +
      'SDK, or an assistant step such as {content: "...", toolCalls: [...]}.',
  );
}

export function isLangChainMessage(value) {
  return typeof (value?.getType ?? value?._getType) === "function";
}

export function messageText({ content }) {
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");
}

// As `generateText` gives it. The SDK's `textStream` would hide a failure.
async function lastStepText(parts) {
  let text = "";
  let hasEnded = false;
  for await (const part of parts) {
    if (part.type === "error") throw part.error;
    if (part.type === "text-delta" || part.type === "tool-call") {
      text = (hasEnded ? "" : text) + (part.text ?? part.textDelta ?? "");
      hasEnded = false;
    }
    hasEnded ||= part.type === "finish-step" || part.type === "step-finish";
  }
  return text;
}

async function streamedText(pieces) {
  const decoder = new TextDecoder();
  let text = "";
  for await (const piece of pieces) {
    if (typeof piece === "string") text += piece;
    else if (ArrayBuffer.isView(piece)) text += decoder.decode(piece, { stream: true });
    else if (isLangChainMessage(piece)) text += messageText(piece);
    else if (piece?.choices) text += piece.choices[0]?.delta?.content ?? "";
    else if (piece?.type === "error") throw piece.error ?? new AgentError(piece.errorText);
    else if (piece?.type === "text-delta") text += piece.delta ?? piece.text ?? piece.textDelta;
    else if (!piece?.type) {
      const shown = JSON.stringify(piece)?.slice(0, 200);
      throw new DriverError(`The agent's stream holds ${shown}, which is not text. Stream text.`);
    }
  }
  return text;
}
