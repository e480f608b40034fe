// Turns an entry of the gateway's model list into one of Pi's.

import type { ProviderModelConfig } from "@earendil-works/pi-coding-agent";
import { printable } from "./text.ts";

export interface ListedModel {
  slug: string;
  display_name?: string;
  model_load_percent?: number | null;
  supported_reasoning_levels?: { effort: string }[];
  input_modalities?: string[];
  context_window?: number;
  max_output_tokens?: number;
}

const assumedWindow = 128_000;
const assumedMaxOutput = 64_000;

export function toPiModel(model: ListedModel): ProviderModelConfig {
  const load = typeof model.model_load_percent === "number" ? ` · Model load: ${model.model_load_percent}%` : "";
  const offered = (level: string) => (model.supported_reasoning_levels?.some((l) => l.effort === level) ? level : null);
  return {
    id: model.slug,
    name: printable(model.display_name || model.slug) + load,
    reasoning: true,
    thinkingLevelMap: {
      off: offered("none"),
      minimal: offered("minimal"),
      low: offered("low"),
      medium: offered("medium"),
      high: offered("high"),
      xhigh: offered("xhigh"),
      max: offered("max"),
    },
    input: model.input_modalities?.includes("image") ? ["text", "image"] : ["text"],
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
    contextWindow: model.context_window || assumedWindow,
    maxTokens: model.max_output_tokens || assumedMaxOutput,
    // "openrouter" makes Pi send x-session-id.
    compat: { supportsDeveloperRole: false, sessionAffinityFormat: "openrouter" },
  };
}
