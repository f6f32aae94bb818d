import { Hono } from "hono";
import { getMimeType } from "hono/utils/mime";
import { readdirSync, readFileSync } from "node:fs";
import * as v from "valibot";
import { failure, readOnly } from "../failure.ts";
import type { Figures } from "../options.ts";
import { renderPage } from "./document.ts";
import { PlaceQuery } from "./place.ts";

const STATIC = new URL("../static/", import.meta.url);

export function pageRoutes(figures: Figures): Hono {
  const routes = new Hono()
    .get("/", (c) => {
      const place = v.safeParse(PlaceQuery, c.req.query());
      if (!place.success) return failure(c, "bad-request", place.issues[0].message);
      const { page, status } = renderPage(figures, place.output);
      return c.html(page, status);
    })
    .all(readOnly);
  // Each file is a route of its own, so no request ever names a path on disk.
  for (const name of readdirSync(STATIC)) {
    const text = readFileSync(new URL(name, STATIC), "utf8");
    routes.get(`/static/${name}`, (c) =>
      c.body(text, 200, { "Content-Type": getMimeType(name) ?? "text/plain" }),
    );
  }
  return routes;
}
