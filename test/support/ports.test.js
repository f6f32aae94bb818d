import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { reservePort } from "./ports.js";

async function reserveInAnotherProcess() {
  const module = JSON.stringify(new URL("ports.js", import.meta.url));
  const script = `console.log(String(await (await import(${module})).reservePort()))`;
  return Number((await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script])).stdout);
}

test("a port is given once, in this process or another, though nothing listens on it", async () => {
  const ports = [];
  while (ports.length < 400) ports.push(await reservePort());
  ports.push(await reserveInAnotherProcess());
  expect(new Set(ports).size).toBe(401);
});
