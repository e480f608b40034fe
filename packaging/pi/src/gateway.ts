// Asks the gateway whether it is up, and for its models.

import { setTimeout as sleep } from "node:timers/promises";
import type { Endpoint } from "./cli.ts";
import type { ListedModel } from "./models.ts";
import { isLoopback, portOf } from "./settings.ts";
import { describe } from "./text.ts";

/** Selects the dialect of /v1/models that has reasoning levels and context windows. */
export const codexHeaders = { "User-Agent": "codex-cli" };

const requestTimeoutMs = 2_000;
const listTimeoutMs = 10_000;
const tries = 20;

interface Refusal {
  error?: { code?: string; message?: string };
}

interface Health extends Refusal {
  ok?: unknown;
  name?: unknown;
  version?: unknown;
  host?: unknown;
  port?: unknown;
}

/** Throws when the gateway runs but refuses to serve, which no start would fix. */
export async function isHealthy(url: URL, signal?: AbortSignal): Promise<boolean> {
  const health = await get<Health>(new URL("/health", url), {}, signal).then(
    ({ body }) => body,
    () => undefined,
  );
  signal?.throwIfAborted();
  if (health?.name !== "x-adapter") return false;
  if (health.error) throw new Error(`${health.error.code}: ${health.error.message}`);
  return (
    health.ok === true &&
    typeof health.version === "string" &&
    typeof health.host === "string" &&
    isLoopback(health.host) &&
    health.port === portOf(url)
  );
}

export async function becomesHealthy(url: URL, signal?: AbortSignal): Promise<boolean> {
  for (let attempt = 0; attempt < tries; attempt++) {
    if (await isHealthy(url, signal)) return true;
    await sleep(250, undefined, { signal });
  }
  return false;
}

/** Never returns an empty list. A gateway that has just started may still be asking its providers. */
export async function listModels(endpoint: Endpoint, attempts = tries, signal?: AbortSignal): Promise<ListedModel[]> {
  const url = new URL("/v1/models", endpoint.url);
  const headers = { ...codexHeaders, Authorization: `Bearer ${keyOf(endpoint)}` };
  const deadline = Date.now() + listTimeoutMs;
  for (let attempt = 1; ; attempt++) {
    let cause: string;
    let final = attempt >= attempts;
    try {
      const timeout = Math.max(1, Math.min(requestTimeoutMs, deadline - Date.now()));
      const { status, body } = await get<Refusal & { models?: ListedModel[] }>(url, headers, signal, timeout);
      if (status === 200 && body.models?.length) return body.models;
      cause = body.error ? `${body.error.code}: ${body.error.message}` : "the list is empty";
      final ||= status === 401 || status === 403;
    } catch (error) {
      cause = describe(error);
    }
    if (final || Date.now() + listTimeoutMs / tries >= deadline) {
      throw new Error(`no_models: ${cause}; run: x-adapter doctor`);
    }
    await sleep(listTimeoutMs / tries, undefined, { signal });
  }
}

/** Pi demands a key, also for a gateway that wants none. */
export function keyOf(endpoint: Endpoint): string {
  return endpoint.token || "dummy-token";
}

async function get<Body>(url: URL, headers: Record<string, string>, signal?: AbortSignal, timeout = requestTimeoutMs) {
  const limit = AbortSignal.timeout(timeout);
  const response = await fetch(url, {
    headers,
    redirect: "error",
    signal: signal ? AbortSignal.any([signal, limit]) : limit,
  });
  return { status: response.status, body: (await response.json()) as Body };
}
