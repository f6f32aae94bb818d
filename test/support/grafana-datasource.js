// What Grafana's Prometheus datasource makes of instant queries, against any compatible server.

/** `at` is in epoch ms. */
export async function instantQuery(url, expression, at) {
  const body = new URLSearchParams({ query: expression, time: String(at / 1000) });
  const answer = await (await fetch(`${url}/api/v1/query`, { method: "POST", body })).json();
  if (answer.status !== "success") throw new Error(`${answer.error} in ${expression}`);
  return answer.data.result.map(({ metric, value: [time, value] }) => ({
    labels: metric,
    time: time * 1000,
    value: Number(value.replace("Inf", "Infinity")),
  }));
}

/** The lines that `query_result()` gives a variable's regex. Label values are not escaped. */
export async function queryResultLines(url, query, at) {
  const [, expression] = /^query_result\((.+)\)$/.exec(query);
  return (await instantQuery(url, expression, at)).map(
    ({ labels: { __name__ = "", ...labels }, value, time }) => {
      const pairs = Object.entries(labels).map(([name, text]) => `${name}="${text}"`);
      return `${__name__}{${pairs.join(",")}} ${value} ${time}`;
    },
  );
}

const field = (name, type, values, more) => ({ name, type, values, config: {}, ...more });

function tableFrame(refId, samples, valueName) {
  const column = (name, type, read) => field(name, type, samples.map(read));
  const labelNames = new Set(samples.flatMap(({ labels }) => Object.keys(labels).sort()));
  const fields = [
    column("Time", "time", ({ time }) => time),
    ...[...labelNames].map((name) => column(name, "string", ({ labels }) => labels[name] ?? "")),
    column(valueName, "number", ({ value }) => value),
  ];
  return { refId, length: samples.length, fields };
}

function seriesFrame({ refId, legendFormat }, { labels, time, value }) {
  const displayNameFromDS = legendFormat.replace(/\{\{(.+?)\}\}/g, (_, name) => labels[name] ?? "");
  const values = field("Value", "number", [value], { labels, config: { displayNameFromDS } });
  return { refId, length: 1, fields: [field("Time", "time", [time]), values] };
}

/** The frames for a panel's targets, whose variables are already filled in. */
export async function queryFrames(url, targets, at) {
  const frames = targets.map(async (target) => {
    if (!target.instant || target.range) throw new Error(`Not an instant query: ${target.expr}`);
    const samples = await instantQuery(url, target.expr, at);
    const { refId } = target;
    // An empty answer is still a frame. Beside other table queries it even keeps two columns.
    const empty = samples.length === 0 && [{ refId, length: 0, fields: [] }];
    if (target.format !== "table") return empty || samples.map((sample) => seriesFrame(target, sample));
    if (targets.length > 1) return tableFrame(refId, samples, `Value #${refId}`);
    return empty || tableFrame(refId, samples, "Value");
  });
  return (await Promise.all(frames)).flat();
}
