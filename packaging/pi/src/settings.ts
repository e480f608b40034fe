// What the environment asks of the extension.

export interface Settings {
  providerId: string;
  /** X_ADAPTER_BASE_URL, which wins over what the CLI says. */
  baseUrl: URL | undefined;
  /** Where to look when there is no CLI to ask. */
  fallbackUrl: URL;
  token: string;
  offline: boolean;
  autoStart: boolean;
  autoInstall: boolean;
}

/** Throws for an address that is not on this machine, since prompts and the token go there. */
export function readSettings(env: NodeJS.ProcessEnv): Settings {
  const read = (name: string) => env[name]?.trim() ?? "";
  const isOn = (name: string) => /^(1|true|yes|on)$/i.test(read(name));
  const isOff = (name: string) => /^(0|false|no|off)$/i.test(read(name));

  const given = read("X_ADAPTER_BASE_URL");
  const baseUrl = given ? gatewayUrl(given, "X_ADAPTER_BASE_URL") : undefined;
  const host = (read("X_ADAPTER_HOST") || "127.0.0.1").replace(/^::1$/, "[::1]");
  const port = read("X_ADAPTER_PORT") || "10100";
  return {
    providerId: read("X_ADAPTER_PROVIDER_ID") || "x-adapter",
    baseUrl,
    fallbackUrl: baseUrl ?? gatewayUrl(`http://${host}:${port}`, "X_ADAPTER_HOST with X_ADAPTER_PORT"),
    token: read("X_ADAPTER_CLIENT_TOKEN"),
    offline: isOn("PI_OFFLINE"),
    autoStart: !isOff("X_ADAPTER_AUTO_START"),
    autoInstall: isOn("X_ADAPTER_AUTO_INSTALL"),
  };
}

export function gatewayUrl(text: string, source: string): URL {
  const url = URL.parse(text);
  if (url && /^https?:$/.test(url.protocol) && isLoopback(url.hostname)) {
    // Anything else after the origin is a path, a query or a password.
    if (["", "/v1"].includes(url.href.replace(url.origin, "").replace(/\/$/, ""))) return url;
  }
  throw new Error(
    `invalid_base_url: ${source} must be a loopback http(s) address with no path but /v1, as in http://127.0.0.1:10100`,
  );
}

export function isLoopback(host: string): boolean {
  return ["127.0.0.1", "localhost", "::1", "[::1]"].includes(host);
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}
