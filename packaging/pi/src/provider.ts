// Keeps Pi's provider in step with the gateway.

import type { ExtensionAPI, ProviderModelConfig } from "@earendil-works/pi-coding-agent";
import { type Endpoint, locate, start } from "./cli.ts";
import { becomesHealthy, codexHeaders, isHealthy, keyOf, listModels } from "./gateway.ts";
import { type ListedModel, toPiModel } from "./models.ts";
import type { Settings } from "./settings.ts";
import { describe, printable } from "./text.ts";

export class Provider {
  readonly #pi: ExtensionAPI;
  readonly #settings: Settings;
  /** What Pi was last told. */
  #endpoint: Endpoint | undefined;
  /** Never empty: to Pi, an empty list would replace the models that `x-adapter connect pi` wrote. */
  #models: ProviderModelConfig[] | undefined;
  #starting: Promise<void> | undefined;

  constructor(pi: ExtensionAPI, settings: Settings) {
    this.#pi = pi;
    this.#settings = settings;
  }

  /** Registers the provider, also when it then throws because there are no models. */
  async load(): Promise<void> {
    let endpoint = await locate(this.#settings);
    try {
      if (this.#settings.offline) return;
      endpoint = await this.#ensureRunning(endpoint);
      this.#keep(await listModels(endpoint));
    } finally {
      this.#register(endpoint);
    }
  }

  /** Picks up what a command changed. It starts nothing, since the command may have been `stop`. */
  async catchUp(): Promise<void> {
    if (this.#settings.offline) return;
    const endpoint = await locate(this.#settings);
    if (!(await isHealthy(endpoint.url))) return;
    this.#keep(await listModels(endpoint, 1));
    this.#register(endpoint);
  }

  /** When this throws, Pi keeps the list that it has and reports the error. */
  async #refresh(signal: AbortSignal): Promise<void> {
    const endpoint = await this.#ensureRunning(await locate(this.#settings), signal);
    this.#keep(await listModels(endpoint, undefined, signal));
    const moved = endpoint.url.origin !== this.#endpoint?.url.origin || endpoint.token !== this.#endpoint.token;
    if (moved) this.#register(endpoint);
  }

  async #ensureRunning(endpoint: Endpoint, signal?: AbortSignal): Promise<Endpoint> {
    if (await isHealthy(endpoint.url, signal)) return endpoint;
    if (!this.#settings.autoStart || endpoint.url.protocol !== "http:") {
      throw new Error(`gateway_unreachable: no gateway answers at ${endpoint.url.origin}; run: x-adapter start`);
    }
    // Refreshes overlap, and a cancelled one must not cut an install short.
    this.#starting ??= start(this.#settings).finally(() => {
      this.#starting = undefined;
    });
    await this.#starting;

    const started = await locate(this.#settings); // the CLI may be new, and a service has a port of its own
    if (await becomesHealthy(started.url, signal)) return started;
    const cause = started.failure ?? "run: x-adapter status";
    throw new Error(`gateway_unreachable: the gateway runs, but not at ${started.url.origin}; ${cause}`);
  }

  #keep(listed: ListedModel[]): void {
    // Pi prints an ID as it is.
    const models = listed.filter(({ slug }) => slug === printable(slug)).map(toPiModel);
    if (models.length > 0) this.#models = models;
  }

  #register(endpoint: Endpoint): void {
    // A guess that found no models must not override the address and key in models.json.
    this.#endpoint = endpoint.guessed && !this.#models ? undefined : endpoint;
    this.#pi.registerProvider(this.#settings.providerId, {
      name: "x-adapter",
      ...(this.#endpoint && {
        baseUrl: `${endpoint.url.origin}/v1`,
        // Pi would expand $NAME in a key, and run one that starts with !.
        apiKey: keyOf(endpoint).replace(/[$!]/g, "$$$&"),
      }),
      api: "openai-responses",
      headers: codexHeaders,
      models: this.#models,
      refreshModels: async ({ allowNetwork, signal }) => {
        if (allowNetwork && !this.#settings.offline) {
          await this.#refresh(signal).catch((cause: unknown) => Promise.reject(new Error(describe(cause))));
        }
        // Pi takes undefined for "no change", though its type leaves that out.
        return this.#models as ProviderModelConfig[];
      },
    });
  }
}
