import type { DeclaredPrice, ModelFact } from "../../facts/facts.ts";
import type { Environment } from "./environment.ts";
import { fieldsOf, listOf, textOf, type Fields } from "./values.ts";

const ENDPOINT_KEYS = ["base_url", "api_base", "openai_api_base", "anthropic_api_url"];

/** Where a client class sends its requests when the entry names no endpoint, and what moves it. */
const CLIENTS = [
  { use: /ChatDeepSeek$/, provider: "deepseek", variables: ["DEEPSEEK_API_BASE"] },
  { use: /:(Patched)?ChatOpenAI$/, provider: "openai", variables: ["OPENAI_API_BASE", "OPENAI_BASE_URL"] },
  { use: /:ChatAnthropic$/, provider: "anthropic", variables: ["ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"] },
  { use: /:ChatGoogleGenerativeAI$/, provider: "google", variables: [] },
];

export async function modelsOf(entries: unknown, env: Environment): Promise<ModelFact[]> {
  const models = new Map<string, ModelFact>();
  for (const entry of listOf(entries).map(fieldsOf)) {
    const text = (key: string): string | null => textOf(env.resolve(entry[key]));
    const name = text("name");
    if (name === null || models.has(name)) continue;
    models.set(name, {
      name,
      displayName: text("display_name"),
      id: text("model") ?? name,
      provider: await providerOf(entry, env),
      price: priceOf(fieldsOf(entry.pricing), env),
    });
  }
  return [...models.values()];
}

/** One client class serves many vendors, so the endpoint decides whose prices apply. */
async function providerOf(entry: Fields, env: Environment): Promise<string> {
  const client = CLIENTS.find(({ use }) => use.test(textOf(entry.use) ?? ""));
  const endpoint =
    ENDPOINT_KEYS.map((key) => textOf(entry[key])).find(Boolean) ??
    client?.variables.map((name) => env.get(name)).find(Boolean);
  if (!endpoint) return client?.provider ?? "";
  const url = URL.parse(textOf(env.resolve(endpoint)) ?? "");
  if (url?.protocol !== "https:") return "";
  if (url.hostname === "api.deepseek.com") return "deepseek";
  const { findProvider } = await import("@pydantic/genai-prices");
  const found = findProvider({ providerApiUrl: url.origin + url.pathname })?.id ?? "";
  // The catalogue matches the start of a URL, so it would take api.deepseek.com.example for DeepSeek.
  return found === "deepseek" ? "" : found;
}

/** As in DeerFlow's console: a rate left out is 0, and a block with no rate above 0 is no price. */
function priceOf(pricing: Fields, env: Environment): DeclaredPrice | null {
  const rate = (key: string, fallback: number): number => Number(env.resolve(pricing[key] ?? fallback));
  const input = rate("input_per_million", 0);
  const output = rate("output_per_million", 0);
  const cacheRead = rate("input_cache_hit_per_million", input);
  const valid = [input, output, cacheRead].every((each) => Number.isFinite(each) && each >= 0);
  if (!valid || input + output === 0) return null;
  const currency = (textOf(env.resolve(pricing.currency)) ?? "USD").trim().toUpperCase();
  return { currency, input, output, cacheRead };
}
