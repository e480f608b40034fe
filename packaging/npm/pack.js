// Writes one npm tarball of the version $VERSION into WORK, which holds THIRD_PARTY_LICENSES.
//
//   pack.js WORK                       the launcher, with the Pi extension
//   pack.js WORK GOOS GOARCH BINARY    the package of one platform

import { execFileSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const systems = ["darwin", "linux"];
/** @type {Record<string, string>} npm's name for each of Go's */
const processors = { arm64: "arm64", amd64: "x64" };

/** @param {string} path from the root of the repository */
const source = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/**
 * The launcher's manifest. It is private in the repository, so that only a tarball can be published.
 * @type {{ name: string, private: true, license: string, repository: object, publishConfig: object }}
 */
const { private: _, ...launcher } = JSON.parse(readFileSync(source("packaging/npm/package.json"), "utf8"));

/**
 * @param {string} work
 * @param {string} version
 */
function packLauncher(work, version) {
  const platforms = systems.flatMap((os) => Object.values(processors).map((cpu) => `${launcher.name}-${os}-${cpu}`));
  const optionalDependencies = Object.fromEntries(platforms.map((name) => [name, version]));
  const extension = readdirSync(source("packaging/pi/src"));
  const files = {
    "README.md": source("README.md"),
    "bin/x-adapter.js": source("packaging/npm/bin/x-adapter.js"),
    ...Object.fromEntries(extension.map((file) => [`pi/${file}`, source(`packaging/pi/src/${file}`)])),
  };
  pack(work, { ...launcher, version, optionalDependencies }, files);
}

/**
 * `x-adapter update` relies on this name, and on the binary's place.
 * @param {string} work
 * @param {string} version
 * @param {{ os: string, cpu: string, binary: string }} platform
 */
function packPlatform(work, version, { os, cpu, binary }) {
  const { name, license, repository, publishConfig } = launcher;
  const manifest = {
    name: `${name}-${os}-${cpu}`,
    version,
    description: `The binary of ${name} for ${os} on ${cpu}`,
    license,
    repository,
    os: [os],
    cpu: [cpu],
    preferUnplugged: true, // Yarn could not run it from a zip
    publishConfig,
  };
  pack(work, manifest, { "bin/x-adapter": binary, THIRD_PARTY_LICENSES: join(work, "THIRD_PARTY_LICENSES") });
}

/**
 * @param {string} work
 * @param {object} manifest
 * @param {Record<string, string>} files the source of each path in the package
 */
function pack(work, manifest, files) {
  const stage = mkdtempSync(join(work, "npm-"));
  const root = join(stage, "package");
  for (const [path, from] of Object.entries({ ...files, LICENSE: source("LICENSE") })) {
    const to = join(root, path);
    mkdirSync(dirname(to), { recursive: true });
    copyFileSync(from, to);
    chmodSync(to, path.startsWith("bin/") ? 0o755 : 0o644);
  }
  writeFileSync(join(root, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  const flags = ["--offline", "--no-update-notifier", "--loglevel=error", `--cache=${join(stage, "cache")}`];
  execFileSync("npm", ["pack", ...flags, `--pack-destination=${work}`], { cwd: root });
}

const [work, os, goarch = "", binary] = process.argv.slice(2);
const version = process.env.VERSION;
const cpu = processors[goarch];
if (version && work && !os) packLauncher(resolve(work), version);
else if (version && work && os && cpu && binary) packPlatform(resolve(work), version, { os, cpu, binary });
else throw new Error("usage: VERSION=X.Y.Z pack.js WORK [GOOS GOARCH BINARY]");
