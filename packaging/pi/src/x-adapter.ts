// Offers Pi the models of the local x-adapter gateway.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { registerCliCommand } from "./command.ts";
import { registerDoubaoCommand } from "./handover.ts";
import { Provider } from "./provider.ts";
import { readSettings } from "./settings.ts";
import { describe } from "./text.ts";

export default async function xAdapter(pi: ExtensionAPI): Promise<void> {
  const settings = readSettings(process.env);
  const provider = new Provider(pi, settings);
  registerCliCommand(pi, () => provider.catchUp());
  registerDoubaoCommand(pi, settings.providerId);

  try {
    await provider.load();
  } catch (error) {
    const warning = `x-adapter: ${describe(error)}`;
    // There is no screen yet, and Pi may exit before there is one.
    console.warn(warning);
    pi.on("session_start", (_event, ctx) => ctx.ui.notify(warning, "warning"));
  }
}
