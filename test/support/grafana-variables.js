// Dashboard variables: their options, the choice that Grafana makes, and how they are filled in.
import { queryResultLines } from "./grafana-datasource.js";
import { grafana } from "./grafana-library.js";

const ALL = "$__all";
const REFERENCE = /\$([a-z_]\w*)|\$\{(\w+)(?:\.fields\.(\w+))?(?::(\w+))?\}/gi;

function valuesOf({ model, value, options }) {
  return value === ALL ? options.map((option) => option.value) : model.multi ? value : [value];
}

/** As the Prometheus datasource writes a variable into a query. */
function inQuery(variable) {
  const { model, value } = variable;
  if (value === ALL && model.allValue) return model.allValue;
  if (!model.multi) return value.replace(/[\\"]/g, "\\$&");
  const patterns = valuesOf(variable).map((text) => text.replace(/[$^*{}[\]+?.()|]/g, "\\\\$&"));
  return patterns.length === 1 ? patterns[0] : `(${patterns.join("|")})`;
}

/** Fills in variables. An unknown name is an error here, where Grafana would leave it standing. */
export function interpolate(text, variables, { query = false, scopedVars } = {}) {
  return text.replace(REFERENCE, (reference, plain, braced, fieldName, format) => {
    const name = plain ?? braced;
    if (name === "__url_time_range") return "from=now-1h&to=now";
    if (name === "__data") {
      const cell = grafana.getFieldDisplayValuesProxy(scopedVars.__dataContext.value)[fieldName];
      return format === "percentencode" ? encodeURIComponent(cell) : String(cell);
    }
    const variable = variables[name];
    if (!variable) throw new Error(`No variable for ${reference} in ${text}`);
    if (format !== "queryparam") return query ? inQuery(variable) : valuesOf(variable).join(",");
    return String(new URLSearchParams([variable.value].flat().map((value) => [`var-${name}`, value])));
  });
}

function optionsOf(lines, { regex, sort }) {
  const pattern = grafana.stringToJsRegex(regex);
  const options = new Map();
  for (const line of lines) {
    const matches = pattern.global ? [...line.matchAll(pattern)] : [pattern.exec(line) ?? []];
    const group = (name) => matches.map((match) => match.groups?.[name]).find(Boolean);
    const value = group("value") ?? matches[0]?.[1];
    if (value && !options.has(value)) options.set(value, { value, text: group("text") ?? value });
  }
  return [...options.values()].sort((a, b) => (sort ? a.text.localeCompare(b.text) : 0));
}

/** Loads each variable in order. `chosen` is as `var-…` in the address, which need not be on offer. */
export async function loadVariables(models, url, at, chosen) {
  const variables = {};
  for (const model of models) {
    const query = model.type === "query" && interpolate(model.query.query, variables, { query: true });
    const options = query ? optionsOf(await queryResultLines(url, query, at), model) : [model.current];
    const value = chosen[model.name] ?? (model.includeAll ? ALL : (options[0]?.value ?? ""));
    variables[model.name] = { model, options, value: model.multi && value !== ALL ? [value].flat() : value };
  }
  return variables;
}
