// Calls the gateway's routes under /ui/api.

const tokenKey = "x-adapter-token";

/** The client token, which only this browser tab keeps. */
export const token = {
  read: () => sessionStorage.getItem(tokenKey),
  /** @param {string} value */
  keep: (value) => sessionStorage.setItem(tokenKey, value),
  forget: () => sessionStorage.removeItem(tokenKey),
};

/** An error reply of the gateway. */
export class Refusal extends Error {
  /** @param {Fault} fault */
  constructor(fault) {
    super(`${fault.code}: ${fault.message}`);
    this.code = fault.code;
  }
}

/** @param {unknown} error */
export const explain = (error) =>
  error instanceof Refusal ? error.message : "The gateway does not answer. To learn why, run: x-adapter doctor";

/** @param {string} route @param {RequestInit} init @returns {Promise<unknown>} */
export async function call(route, init) {
  const headers = new Headers(init.headers);
  const secret = token.read();
  // A header holds bytes, and the gateway compares them with the token's UTF-8.
  if (secret) headers.set("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(secret))}`);
  const reply = await fetch(`/ui/api/${route}`, { ...init, headers });
  const body = await reply.json();
  if (!reply.ok) throw new Refusal(body.error);
  return body;
}
