import type { HttpBindings } from "@hono/node-server";
import { Hono, type Context, type MiddlewareHandler } from "hono";
import { accepts } from "hono/accepts";
import { HTTPException } from "hono/http-exception";
import { secureHeaders } from "hono/secure-headers";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import { promisify } from "node:util";
import { constants, gzip } from "node:zlib";
import { messageOf } from "../facts/errors.ts";
import { metricsRefusal, pageRefusal } from "./access.ts";
import type { AccessRule, WebOptions } from "./options.ts";

type Env = { Bindings: HttpBindings };

const gzipped = promisify(gzip);
const SELF = ["'self'"];
const NONE = ["'none'"];

function failure(c: Context, status: ContentfulStatusCode, error: string): Response {
  return c.req.path.startsWith("/api/") ? c.json({ ok: false, error }, status) : c.text(`${error}\n`, status);
}

function guard(rule: AccessRule, refusalOf: typeof pageRefusal): MiddlewareHandler<Env> {
  return async (c, next) => {
    const { socket, headers } = c.env.incoming;
    const { host, authorization } = headers;
    const refusal = refusalOf(rule, { peer: socket.remoteAddress, host, authorization });
    if (!refusal) return next();
    if (refusal.status === 401) {
      c.header("WWW-Authenticate", 'Basic realm="agent-cost-exporter", charset="UTF-8", Bearer');
    }
    return failure(c, refusal.status, refusal.message);
  };
}

async function exposition(c: Context, text: string): Promise<Response> {
  c.header("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  c.header("Vary", "Accept-Encoding");
  const coding = accepts(c, { header: "Accept-Encoding", supports: ["gzip"], default: "identity" });
  if (coding !== "gzip") return c.body(text);
  const body = await gzipped(text, { level: constants.Z_BEST_SPEED });
  return c.body(new Uint8Array(body), 200, { "Content-Encoding": "gzip" });
}

export function createApp(options: WebOptions): Hono<Env> {
  const app = new Hono<Env>();
  app.use(
    secureHeaders({
      contentSecurityPolicy: {
        defaultSrc: NONE,
        scriptSrc: SELF,
        styleSrc: SELF,
        imgSrc: SELF,
        connectSrc: SELF,
        baseUri: NONE,
        formAction: NONE,
        frameAncestors: NONE,
        requireTrustedTypesFor: ["'script'"],
      },
      // Whether a host is HTTPS only is for the proxy in front to say.
      strictTransportSecurity: false,
      xFrameOptions: "DENY",
    }),
  );
  app.use((c, next) => {
    c.header("Cache-Control", "no-store");
    return next();
  });

  app.get("/-/healthy", (c) => c.text("Healthy.\n"));
  app.get("/-/ready", (c) =>
    options.health().ready ? c.text("Ready.\n") : failure(c, 503, "The first scan is under way."),
  );
  app.get("/metrics", guard(options, metricsRefusal), async (c) => exposition(c, await options.metrics()));

  // Every route below this line is guarded, known or not.
  app.use(guard(options, pageRefusal));

  app.notFound((c) => failure(c, 404, "Not found."));
  app.onError((error, c) => {
    if (error instanceof HTTPException) return failure(c, error.status, error.message);
    options.log.error(`Could not answer a request: ${messageOf(error)}`);
    return failure(c, 500, "The collector could not answer. Its log says why.");
  });
  return app;
}
