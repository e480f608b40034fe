#!/usr/bin/env node
// Runs the x-adapter binary, which npm has installed as the optional dependency for this platform.

import { spawn } from "node:child_process";
import { accessSync, constants as modes } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { isatty } from "node:tty";

const require = createRequire(import.meta.url);

/** @returns {string} */
function findBinary() {
  /** @type {{ name: string, version: string, optionalDependencies: Record<string, string> }} */
  const { name, version, optionalDependencies } = require("../package.json");
  const platform = `${process.platform}-${process.arch}`;
  const wanted = `${name}-${platform}`;
  if (!(wanted in optionalDependencies)) {
    const supported = Object.keys(optionalDependencies).map((dependency) => dependency.slice(name.length + 1));
    fail("unsupported_platform", `there is no build for ${platform}; use one of ${supported.join(", ")}`);
  }
  try {
    return require.resolve(`${wanted}/bin/x-adapter`);
  } catch {
    fail(
      "platform_package_missing",
      `the optional dependency ${wanted}@${version} is not installed; install it too, or install ${name} again with --include=optional`,
    );
  }
}

/**
 * Stands in for execve before Node.js 22.15: the child has our streams and signals, and we end as it does.
 * @param {string} binary
 * @param {string[]} args
 */
function supervise(binary, args) {
  /** @type {NodeJS.Signals[]} */
  const signals = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM"];
  const onTerminal = [0, 1, 2].some(isatty);
  for (const signal of signals) {
    process.on(signal, () => {
      // Ctrl-C reaches the child by itself, and a second one would cut running requests short.
      if (signal !== "SIGINT" || !onTerminal) child.kill(signal);
    });
  }
  const child = spawn(binary, args, { stdio: "inherit" });
  child.on("error", cannotRun);
  child.on("exit", (code, signal) => {
    if (!signal) process.exit(code);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
    process.exit(128 + constants.signals[signal]); // Node.js ignores some, such as SIGPIPE
  });
}

/** @param {unknown} error */
function cannotRun(error) {
  fail("binary_not_runnable", `${error instanceof Error ? error.message : error}; install the package again`);
}

/**
 * @param {string} code
 * @param {string} message
 * @returns {never}
 */
function fail(code, message) {
  console.error(`x-adapter: ${code}: ${message}`);
  process.exit(1);
}

const binary = findBinary();
const args = process.argv.slice(2);
try {
  accessSync(binary, modes.X_OK); // a failed execve aborts, and cannot be caught
} catch (error) {
  cannotRun(error);
}
// The binary takes this process's place where it can, so that no Node.js stays in memory.
if (process.execve) process.execve(binary, [binary, ...args], process.env);
else supervise(binary, args);
