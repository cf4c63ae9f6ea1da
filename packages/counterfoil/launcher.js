#!/usr/bin/env node
// Runs the binary for this machine. scripts/dist puts the binaries in bin/.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { fileURLToPath } from "node:url";

const platform = `${process.platform}-${process.arch}`;
const binary = fileURLToPath(new URL(`bin/${platform}/counterfoil`, import.meta.url));

/** @param {string} message */
function fail(message) {
  console.error(`error: ${message}; install Counterfoil with cargo, or on Windows use WSL`);
  process.exit(2);
}

if (!existsSync(binary)) fail(`this package has no binary for ${platform}`);
const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot run ${binary} (${error.message})`));
child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));

// An interrupted run still has to write its record, so wait for it. A terminal sends Ctrl-C to
// the child too, and a second one would stop it at once.
process.on("SIGINT", () => isatty(0) || child.kill("SIGINT"));
process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => child.kill("SIGHUP"));
