// Finds, installs and runs the x-adapter command.

import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { dirname, join } from "node:path";
import { gatewayUrl, portOf, type Settings } from "./settings.ts";

/** The scope matters: npm's bare "x-adapter" is someone else's package. */
const npmPackage = "@xadapter/x-adapter";

export interface Endpoint {
  url: URL;
  token: string;
  /** Neither the CLI nor X_ADAPTER_BASE_URL gave the address. */
  guessed: boolean;
  /** Why the CLI gave no answer, such as a fault in config.toml. */
  failure?: string;
}

/** The command in the package that carries this extension, or else the one on PATH. */
export function cliPath(): string {
  const manifest = findPackageJSON(import.meta.url);
  if (!manifest) return "x-adapter";
  const { name, bin }: { name?: string; bin?: string | Record<string, string> } = JSON.parse(
    readFileSync(manifest, "utf8"),
  );
  const own = typeof bin === "string" ? bin : bin?.["x-adapter"];
  return name === npmPackage && own ? join(dirname(manifest), own) : "x-adapter";
}

/** Asks the CLI, so that config.toml and a gateway started with --port count too. */
export async function locate(settings: Settings): Promise<Endpoint> {
  const answer = await run(cliPath(), ["config", "client"], 5_000);
  if (answer.failure) {
    return { url: settings.fallbackUrl, token: settings.token, guessed: !settings.baseUrl, failure: answer.failure };
  }
  const { url, token }: { url: string; token: string } = JSON.parse(answer.stdout);
  return { url: settings.baseUrl ?? gatewayUrl(url, "the gateway's address"), token, guessed: false };
}

/** Starts the gateway without ending any other, which a program beside Pi may be using. */
export async function start(settings: Settings): Promise<void> {
  const version = await run(cliPath(), ["version"], 2_000);
  if (version.failure && !version.timedOut) await install(settings, version.failure);

  // Only an address that config.toml did not give is passed on, or later edits of the file would not apply.
  const url = settings.baseUrl;
  const env = url && { X_ADAPTER_HOST: url.hostname.replace(/[[\]]/g, ""), X_ADAPTER_PORT: String(portOf(url)) };
  const { failure } = await run(cliPath(), ["start", "--no-orphan-recovery"], 30_000, env);
  if (failure) throw new Error(`the gateway did not start: ${failure}`);
}

async function install(settings: Settings, cause: string): Promise<void> {
  if (!settings.autoInstall) {
    throw new Error(`cli_missing: ${cause}; put x-adapter on PATH, or set X_ADAPTER_AUTO_INSTALL=1`);
  }
  const { failure } = await run("npm", ["install", "--global", npmPackage], 180_000);
  if (failure) throw new Error(`install_failed: npm could not install ${npmPackage}: ${failure}`);
}

interface Outcome {
  stdout: string;
  failure?: string;
  timedOut?: boolean;
}

/** Stands in for pi.exec, which cannot set a variable. */
function run(program: string, args: string[], timeout: number, env?: NodeJS.ProcessEnv): Promise<Outcome> {
  return new Promise((resolve) => {
    execFile(program, args, { timeout, env: { ...process.env, ...env } }, (error, stdout, stderr) => {
      if (!error) resolve({ stdout });
      else if (error.killed) resolve({ stdout, failure: `${program} took over ${timeout / 1000} s`, timedOut: true });
      else if (error.code === "ENOENT") resolve({ stdout, failure: `${program} was not found` });
      else resolve({ stdout, failure: stderr.trim() || error.message });
    });
  });
}
