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
  /** In US dollars per million tokens. Null is unknown. */
  prices?: { input: number | null; output: number | null; cache_read: number | null; cache_write: number | null };
}

const assumedWindow = 128_000;
const assumedMaxOutput = 64_000;

export function toPiModel(model: ListedModel): ProviderModelConfig {
  const load = typeof model.model_load_percent === "number" ? ` · Model load: ${model.model_load_percent}%` : "";
  const offered = (level: string) => (model.supported_reasoning_levels?.some((l) => l.effort === level) ? level : null);
  const input = model.prices?.input ?? 0;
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
    cost: {
      input,
      output: model.prices?.output ?? 0,
      cacheRead: model.prices?.cache_read ?? input,
      cacheWrite: model.prices?.cache_write ?? input,
    },
    contextWindow: model.context_window || assumedWindow,
    maxTokens: model.max_output_tokens || assumedMaxOutput,
    // "openrouter" makes Pi send x-session-id.
    compat: { supportsDeveloperRole: false, sessionAffinityFormat: "openrouter" },
  };
}
