// Packs the npm packages of a release: one for each binary, and hookonce, which optionally depends on them all.
//
//   node pack.js VERSION FOLDER [linux-x64=BINARY darwin-arm64=BINARY ...]
//
// The platforms have Node's names. The tarballs go to FOLDER, and nothing is written anywhere else in the repository.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const [version, destination, ...binaries] = process.argv.slice(2);
if (!version || !destination || !binaries.every((binary) => /^\w+-\w+=./.test(binary))) {
  console.error("usage: node pack.js VERSION FOLDER [linux-x64=BINARY ...]");
  process.exit(2);
}
const manifest = JSON.parse(readFileSync(join(here, "package.json"), "utf8"));
const scratch = mkdtempSync(join(tmpdir(), "hookonce-npm"));

/** Makes the folder of a package. @param {string} path @param {object} fields @returns {string} */
function startPackage(path, fields) {
  const folder = join(scratch, path);
  cpSync(join(here, "../../LICENSE"), join(folder, "LICENSE"));
  const { license, repository } = manifest;
  writeFileSync(join(folder, "package.json"), JSON.stringify({ license, repository, ...fields, version }, null, 2));
  return folder;
}

try {
  const folders = [];
  /** @type {Record<string, string>} */
  const optionalDependencies = {};
  for (const binary of binaries) {
    const [platform = "", ...path] = binary.split("=");
    const [os, cpu] = platform.split("-");
    const name = `@hookonce/${platform}`;
    const description = `The binary of Hookonce for ${platform}`;
    const folder = startPackage(platform, { name, description, os: [os], cpu: [cpu], preferUnplugged: true });
    cpSync(path.join("="), join(folder, "hookonce"));
    chmodSync(join(folder, "hookonce"), 0o755);
    optionalDependencies[name] = version;
    folders.push(folder);
  }

  const client = startPackage("clients/typescript", { ...manifest, optionalDependencies });
  for (const path of ["bin", "src", "tsconfig.json", "README.md", "../../docs/openapi.yaml"]) {
    cpSync(join(here, path), join(client, path), { recursive: true });
  }
  symlinkSync(join(here, "node_modules"), join(client, "node_modules"));
  execFileSync("npm", ["run", "--silent", "build"], { cwd: client, stdio: "inherit" });

  mkdirSync(destination, { recursive: true });
  const options = ["--silent", "--pack-destination", resolve(destination)];
  execFileSync("npm", ["pack", ...options, client, ...folders], { cwd: scratch, stdio: "inherit" });
} finally {
  rmSync(scratch, { recursive: true });
}
