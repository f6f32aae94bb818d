import { describe, expect, it } from "vitest";
import { exposure, metricsRefusal, pageRefusal } from "../../src/web/access.ts";

const DEFAULT = { anyPeer: false, token: null };
const ANY_PEER = { anyPeer: true, token: null };
const TOKEN = { anyPeer: false, token: "s3:cret 密" };
const LOCAL = { peer: "127.0.0.1", host: "localhost:19464" };
const REMOTE = { peer: "192.0.2.7", host: "collector.example:19464" };

const basic = (pair) => `Basic ${Buffer.from(pair).toString("base64")}`;
const bearer = (token) => `Bearer ${Buffer.from(token).toString("latin1")}`;

describe("with no token", () => {
  it.each(["127.0.0.1", "127.8.9.10", "::1", "::ffff:127.0.0.1"])("answers the peer %s", (peer) => {
    expect(pageRefusal(DEFAULT, { ...LOCAL, peer })).toBeNull();
  });

  it.each(["192.0.2.7", "128.0.0.1", "::ffff:192.0.2.7", "2001:db8::1", "::", "", undefined])(
    "refuses the peer %s unless any peer is allowed",
    (peer) => {
      expect(pageRefusal(DEFAULT, { ...LOCAL, peer })).toMatchObject({ code: "forbidden" });
      expect(pageRefusal(ANY_PEER, { ...LOCAL, peer })).toBeNull();
    },
  );

  it.each(["localhost", "LocalHost:80", "127.0.0.1", "127.0.0.2:19464", "[::1]", "[::1]:19464"])(
    "answers the Host %s",
    (host) => expect(pageRefusal(DEFAULT, { ...LOCAL, host })).toBeNull(),
  );

  it.each([
    "collector.example",
    "localhost.example",
    "127.0.0.1.example:19464",
    "localhost:80@collector.example",
    "0.0.0.0:19464",
    "[::]:19464",
    "[::1].example",
    "",
    undefined,
  ])("refuses the Host %s from every peer", (host) => {
    for (const rule of [DEFAULT, ANY_PEER]) {
      expect(pageRefusal(rule, { ...LOCAL, host })).toMatchObject({ code: "forbidden" });
    }
  });

  it("lets anyone scrape", () => expect(metricsRefusal(DEFAULT, REMOTE)).toBeNull());
});

describe.each([pageRefusal, metricsRefusal])("with a token, $name", (refusal) => {
  it.each([bearer(TOKEN.token), basic(`me:${TOKEN.token}`), basic(`:${TOKEN.token}`)])(
    "takes %s from anywhere",
    (authorization) => expect(refusal(TOKEN, { ...REMOTE, authorization })).toBeNull(),
  );

  it.each([
    undefined,
    "Bearer",
    bearer("s3"),
    bearer(`${TOKEN.token}x`),
    basic(`${TOKEN.token}:`),
    "s3:cret",
  ])("refuses %s even on loopback", (authorization) => {
    expect(refusal(TOKEN, { ...LOCAL, authorization })).toMatchObject({ code: "unauthorized" });
  });
});

it("says what a listener beyond loopback exposes", () => {
  expect(exposure(DEFAULT, "0.0.0.0")).toMatch(/0\.0\.0\.0 with no bearer token.* read \/metrics, which/);
  expect(exposure(ANY_PEER, "::")).toContain("/metrics, the page and the API");
  expect(exposure(TOKEN, "0.0.0.0")).toBeNull();
  expect(exposure(ANY_PEER, "127.0.0.1")).toBeNull();
  expect(exposure(DEFAULT, "::1")).toBeNull();
});
