// /x-adapter runs the CLI without leaving Pi.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { cliPath } from "./cli.ts";
import { describe, printable, splitWords } from "./text.ts";

/** Long enough for a login in a browser. */
const timeoutMinutes = 10;

export function registerCliCommand(pi: ExtensionAPI, catchUp: () => Promise<void>): void {
  pi.registerCommand("x-adapter", {
    description: "Run an x-adapter command, such as status, models or doctor",
    handler: async (line, ctx) => {
      try {
        const args = splitWords(line);
        if (neverEnds(args)) throw new Error("invalid_usage: this command does not end; run it in a terminal");
        const { stdout, stderr, code, killed } = await pi.exec(cliPath(), args, { timeout: timeoutMinutes * 60_000 });
        // Most commands change no model, so a list that cannot be had is no news here.
        await catchUp().catch(() => {});

        const output = [stdout.trim(), stderr.trim(), killed ? `Stopped after ${timeoutMinutes} minutes.` : ""];
        const text = output.filter(Boolean).join("\n") || `x-adapter exited with code ${code}.`;
        ctx.ui.notify(printable(text), code === 0 ? "info" : "error");
      } catch (error) {
        ctx.ui.notify(`x-adapter: ${describe(error)}`, "error");
      }
    },
  });
}

function neverEnds([command, ...flags]: string[]): boolean {
  return command === "serve" || (command === "logs" && flags.some((flag) => /^(-f|--follow$)/.test(flag)));
}
