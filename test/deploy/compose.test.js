import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { describe, expect, test } from "vitest";
import { program } from "../support/needs.js";
import { PROJECT } from "../support/processes.js";
import { shipped, shippedText } from "../support/stack.js";
import { COMPOSE, composeConfig, VARIANTS } from "./compose.js";

const DEERFLOW = "AGENT_COST_DEERFLOW=/srv/deer-flow\n";

const servicesOf = (project) => Object.values(project.services);
const binds = (service) => (service.volumes ?? []).filter(({ type }) => type === "bind");
const isShipped = ({ source }) => source.startsWith(PROJECT);
const userMounts = ({ services }) =>
  binds(services.collector)
    .filter((bind) => !isShipped(bind))
    .map(({ source }) => source);
const hostPorts = (project) =>
  servicesOf(project).flatMap(({ ports }) => ports.map(({ published }) => published));
const volumeNames = (project) => Object.values(project.volumes).map(({ name }) => name);

/** The project's file that a service sees at `path`. */
function fileAt(service, path) {
  const { source, target } = binds(service).find((bind) => `${path}/`.startsWith(`${bind.target}/`));
  return relative(PROJECT, join(source, relative(target, path)));
}

const configFileOf = (service) =>
  fileAt(service, service.command.find((flag) => flag.startsWith("--config.file=")).split("=")[1]);

describe.runIf(COMPOSE)("docker compose config", () => {
  describe.each(Object.keys(VARIANTS))("%s", (variant) => {
    const config = (options) => composeConfig(variant, { dotenv: DEERFLOW, ...options });

    test("passes with no HOME, as on Windows", () => {
      const project = config({ env: { USERPROFILE: "/Users/ann" } });
      expect(userMounts(project).includes("/Users/ann/.dsh/sessions")).toBe(variant === "dsh");
    });

    test("pins images, checks health and listens on loopback only", () => {
      const { collector, ...others } = config().services;
      expect(Object.keys(others).sort()).toEqual(["alertmanager", "grafana", "prometheus"]);
      for (const { image } of Object.values(others)) expect(image).toMatch(/:v?\d+\.\d+\.\d+$/);
      for (const { healthcheck, ports } of [collector, ...Object.values(others)]) {
        expect(ports).toEqual([expect.objectContaining({ host_ip: "127.0.0.1" })]);
        expect(ports[0].published).not.toBe("3000");
        expect(healthcheck.test.join(" ")).toContain(`//127.0.0.1:${ports[0].target}/`);
      }
    });

    test("mounts the host read-only, and creates nothing on it", () => {
      const mounts = servicesOf(config()).flatMap(binds);
      expect(mounts.filter((mount) => !mount.read_only)).toEqual([]);
      expect(mounts.filter((mount) => isShipped(mount) && !existsSync(mount.source))).toEqual([]);
      // Older versions of Compose print only `true`, newer ones only `false`.
      const shortSyntax = mounts.find(({ target }) => target === "/etc/prometheus").bind.create_host_path;
      expect(
        mounts.filter((mount) => !isShipped(mount) && mount.bind?.create_host_path === shortSyntax),
      ).toEqual([]);
    });

    test("its config files name its own services", () => {
      const { services } = config();
      const address = (name) => `${name}:${services[name].ports[0].target}`;
      const prometheus = shipped(configFileOf(services.prometheus));
      expect(prometheus.scrape_configs[0].static_configs[0].targets).toEqual([address("collector")]);
      expect(prometheus.alerting.alertmanagers[0].static_configs[0].targets).toEqual([
        address("alertmanager"),
      ]);
      expect(
        shipped(fileAt(services.grafana, "/etc/grafana/provisioning/datasources/prometheus.yml")).datasources,
      ).toMatchObject([
        {
          uid: "prometheus",
          url: `http://${address("prometheus")}`,
          jsonData: { timeInterval: prometheus.global.scrape_interval },
        },
      ]);
    });

    test("Grafana sees every dashboard and nothing else, and opens on subagent usage with no login", () => {
      const { grafana } = config().services;
      const [provider] = shipped(
        fileAt(grafana, "/etc/grafana/provisioning/dashboards/agent-cost.yml"),
      ).providers;
      const seen = binds(grafana).filter(({ target }) => dirname(target) === provider.options.path);
      const dashboards = readdirSync(join(PROJECT, "dashboards")).filter((name) => name.endsWith(".json"));
      expect(seen.map(({ source }) => source).sort()).toEqual(
        dashboards.map((name) => join(PROJECT, "dashboards", name)),
      );
      const home = grafana.environment.GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH;
      expect(fileAt(grafana, home)).toBe("dashboards/subagent-usage.json");
      expect(grafana.environment).toMatchObject({
        GF_AUTH_ANONYMOUS_ENABLED: "true",
        GF_AUTH_ANONYMOUS_ORG_ROLE: "Viewer",
      });
    });
  });

  test("of DSH's home only the sessions folder is mounted", () => {
    expect(userMounts(composeConfig("dsh"))).toEqual(["/home/ann/.dsh/sessions"]);
    expect(userMounts(composeConfig("dsh", { dotenv: "DSH_HOME=~/my dsh" }))).toEqual([
      "/home/ann/my dsh/sessions",
    ]);
  });

  test("DeerFlow works with no DSH, and beside it", () => {
    const deerflow = ["/srv/deer-flow/config.yaml", "/srv/deer-flow/backend/.deer-flow/data"];
    const alone = composeConfig("deerflow", { dotenv: DEERFLOW });
    expect(userMounts(alone)).toEqual(deerflow);
    expect(alone.services.collector.environment.AGENT_COST_DSH_HOME).toBe("");

    const both = composeConfig("deerflow", { dotenv: `${DEERFLOW}DSH_HOME=~/.dsh` });
    expect(userMounts(both)).toEqual(["/home/ann/.dsh/sessions", ...deerflow]);
    expect(both.services.collector.environment.AGENT_COST_DSH_HOME).toBe("/sources/dsh");
  });

  test("DeerFlow with no folder named says what to set", () => {
    expect(() => composeConfig("deerflow")).toThrow(/AGENT_COST_DEERFLOW.*DeerFlow's config\.yaml/);
  });

  test("only the collector joins DeerFlow's network, and Prometheus still reaches it", () => {
    const { services, networks } = composeConfig("redis", { dotenv: DEERFLOW });
    expect(networks.deerflow).toMatchObject({ external: true, name: "deer-flow_deer-flow" });
    expect(Object.keys(services.collector.networks).sort()).toEqual(["deerflow", "default"]);
    expect(Object.keys(services.prometheus.networks)).toEqual(["default"]);
  });

  test.each(["", "COMPOSE_PROJECT_NAME=mine"])(
    "the demo shares no data, port or receiver with the real stack (%s)",
    (name) => {
      const dotenv = `${name}\nDSH_HOME=/srv/dsh\nAGENT_COST_CONFIG=/srv/cost.yaml\nGRAFANA_PORT=4000`;
      const [real, demo] = ["dsh", "demo"].map((variant) => composeConfig(variant, { dotenv }));
      expect(demo.name).toBe(name ? "mine" : "agent-cost-demo");
      expect(volumeNames(demo).filter((volume) => volumeNames(real).includes(volume))).toEqual([]);
      expect(hostPorts(demo).filter((port) => hostPorts(real).includes(port))).toEqual([]);
      expect(demo.services.collector.volumes ?? []).toEqual([]);
      expect(shipped(configFileOf(demo.services.alertmanager)).receivers).toEqual([{ name: "nowhere" }]);
    },
  );

  test(".env.example lists every variable, and works with all of them uncommented", () => {
    const example = shippedText(".env.example");
    const listed = [...example.matchAll(/^#(\w+)=/gm)].map(([, name]) => name);
    const files = Object.values(VARIANTS).flat().map(shippedText).join("");
    const used = [...files.matchAll(/\$\{(?!HOME|USERPROFILE)(\w+)/g)].map(([, name]) => name);
    expect(new Set(listed)).toEqual(new Set(used));

    const project = composeConfig("redis", { dotenv: example.replace(/^#(?=\w)/gm, "") });
    expect(project.services.collector.environment).toMatchObject({
      AGENT_COST_TIMEZONE: "Asia/Shanghai",
      AGENT_COST_BUDGET_TODAY: "50",
    });
    expect(userMounts(project)).toContain("/home/ann/agent-cost.yaml");
  });
});

describe.runIf(program("amtool"))("amtool", () => {
  test.each(["deploy/alertmanager/alertmanager.yml", "deploy/demo/alertmanager.yml"])(
    "accepts %s",
    (path) => {
      expect(spawnSync("amtool", ["check-config", path], { cwd: PROJECT, encoding: "utf8" })).toMatchObject({
        status: 0,
      });
    },
  );
});
