// /x-adapter-doubao switches to a Doubao model. So that Doubao does not inherit another model's tool calls,
// a session that has some is first replaced by a summary, which the current model writes.

import type { AgentEndEvent, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { describe, printable } from "./text.ts";

type Model = NonNullable<ExtensionContext["model"]>;

interface Handover {
  target: Model;
  /** The run in progress is the one that was asked for the summary. */
  running: boolean;
  refusedCalls: number;
  summary?: string;
  /** Set once the outcome has been shown. */
  settled: boolean;
}

const defaultModel = "doubao-work-auto";
const messageType = "x-adapter-handover";
const maxRefusedCalls = 3;
const request = `Another model takes over this session, and will see nothing of it but your next message.
Write it a hand-over summary: the user's goal and constraints, what has been done and decided, the files that matter, \
what the tools showed, and what remains. Call no tool, and do not go on with the task.`;

export function registerDoubaoCommand(pi: ExtensionAPI, providerId: string): void {
  let handover: Handover | undefined;

  async function switchTo(target: Model, ctx: ExtensionContext): Promise<void> {
    try {
      if (!(await pi.setModel(target))) throw new Error(`Pi has no key for ${providerId}`);
      ctx.ui.notify(`Switched to ${target.id}.`, "info");
    } catch (error) {
      keepModel(ctx, describe(error));
    }
  }

  pi.registerCommand("x-adapter-doubao", {
    description: `Switch to a Doubao model (${defaultModel} unless named), with a summary in place of tool history`,
    handler: async (args, ctx) => {
      if (handover) return ctx.ui.notify("A hand-over is already running.", "warning");
      await ctx.waitForIdle();
      if (handover) return; // the command was given twice during the wait

      const id = args.trim() || defaultModel;
      const target = ctx.modelRegistry.find(providerId, id);
      if (!target) return keepModel(ctx, `${providerId} has no model ${id}; see /x-adapter models`);
      if (!ctx.modelRegistry.hasConfiguredAuth(target)) return keepModel(ctx, `Pi has no key for ${providerId}`);
      if (ctx.model?.provider === providerId && ctx.model.id === id) return ctx.ui.notify(`Already on ${id}.`, "info");
      if (!hasToolHistory(ctx)) return switchTo(target, ctx);

      handover = { target, running: false, refusedCalls: 0, settled: false };
      try {
        pi.sendMessage({ customType: messageType, content: request, display: true }, { triggerTurn: true });
        // sendMessage reports no failure, and a run that cannot start fires no event.
        await ctx.waitForIdle();
        if (!handover.settled) keepModel(ctx, "the current model could not be asked for a summary");
      } finally {
        handover = undefined;
      }
    },
  });

  pi.on("input", (event, ctx) => {
    if (!handover) return { action: "continue" };
    ctx.ui.notify("Send this again when the hand-over has ended.", "warning");
    if (event.source === "interactive") ctx.ui.setEditorText(event.text);
    return { action: "handled" };
  });

  pi.on("before_agent_start", (event) => {
    if (handover) handover.running = event.messageType === "custom" && event.message.customType === messageType;
  });

  pi.on("tool_call", () => {
    if (!handover?.running) return undefined;
    const terminate = ++handover.refusedCalls >= maxRefusedCalls;
    return { block: true, reason: "Tools are off during the hand-over. Write the summary as text.", terminate };
  });

  pi.on("agent_end", (event) => {
    if (handover?.running) handover.summary = finalText(event);
  });

  pi.on("agent_before_settle", (event) => {
    if (!handover?.summary || event.outcome !== "completed") return undefined;
    return { entries: [...event.entries, { type: "compaction", summary: handover.summary, firstKeptEntryId: null }] };
  });

  pi.on("agent_settled", async (event, ctx) => {
    if (!handover?.running) return;
    const { target, summary } = handover;
    handover.settled = true;
    const stored = ctx.sessionManager.getBranch().some((e) => e.type === "compaction" && e.summary === summary);
    if (event.aborted) keepModel(ctx, "the hand-over was cancelled");
    else if (!summary) keepModel(ctx, "the current model wrote no complete summary");
    else if (!stored || hasToolHistory(ctx)) keepModel(ctx, "the summary was not stored");
    else await switchTo(target, ctx);
  });
}

function keepModel(ctx: ExtensionContext, cause: string): void {
  ctx.ui.notify(printable(`The model was not changed: ${cause}.`), "error");
}

/** Looks at what the next request would carry, so calls before a compaction do not count. */
function hasToolHistory(ctx: ExtensionContext): boolean {
  return ctx.sessionManager
    .buildSessionProjection()
    .messages.some(
      (m) => m.role === "toolResult" || (m.role === "assistant" && m.content.some((part) => part.type === "toolCall")),
    );
}

/** Empty for a reply that failed or was cut short, which must not replace the history. */
function finalText({ messages }: AgentEndEvent): string {
  const reply = messages.findLast((message) => message.role === "assistant");
  if (reply?.stopReason !== "stop") return "";
  return reply.content
    .flatMap((part) => (part.type === "text" ? [part.text] : []))
    .join("\n")
    .trim();
}
