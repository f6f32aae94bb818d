import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";

// Below the kernel's own range. There, a port that was just released may go to the next listener or
// connection, while the program that it was meant for is still starting.
const [FIRST_PORT, LAST_PORT] = [20_000, 32_000];
let nextPort = FIRST_PORT;

async function listens(socket) {
  try {
    await once(socket, "listening");
    return true;
  } catch (error) {
    if (error.code === "EADDRINUSE" || error.code === "EACCES") return false;
    throw error;
  }
}

/**
 * A TCP port that no other test gets while this process lives, even when its server is stopped.
 * Holding the UDP port of the same number tells other test processes that it is taken.
 */
export async function reservePort() {
  while (nextPort <= LAST_PORT) {
    const port = nextPort++;
    const claim = createSocket("udp4").bind(port, "127.0.0.1").unref();
    if (await listens(claim)) {
      const probe = createServer().listen(port, "127.0.0.1");
      if (await listens(probe)) return once(probe.close(), "close").then(() => port);
    }
    claim.close();
  }
  throw new Error(`No port from ${FIRST_PORT} to ${LAST_PORT} is free`);
}
