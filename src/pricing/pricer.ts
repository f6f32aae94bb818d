import { createCatalogue } from "./catalogue.ts";
import { costAt, withoutWritePrice } from "./rates.ts";
import { createTariff, OFFICIAL_ROUTES } from "./tariff.ts";
import type { PriceRequest, PriceRule, Pricer, PricingOptions } from "./types.ts";

export { CALENDAR_LAST_DAY, TARIFF_DATE } from "./tariff.ts";

/** Each model's rules, best first: one that names a provider, then the latest start, then the last listed. */
function rulesByModel({ prices, currency }: PricingOptions): Map<string, PriceRule[]> {
  const start = (rule: PriceRule): number => rule.from ?? Number.MIN_SAFE_INTEGER;
  const ranked = prices
    .filter((rule) => rule.currency === currency)
    .reverse()
    .sort((a, b) => Number(a.provider === null) - Number(b.provider === null) || start(b) - start(a));
  const rules = new Map<string, PriceRule[]>();
  for (const rule of ranked) rules.set(rule.model, [...(rules.get(rule.model) ?? []), rule]);
  return rules;
}

function ruleFor(
  rules: PriceRule[] | undefined,
  request: PriceRequest,
  route: string,
): PriceRule | undefined {
  return rules?.find(
    ({ provider, from, until }) =>
      (provider === null || provider === request.provider || provider === route) &&
      (from === null || request.time >= from) &&
      (until === null || request.time < until),
  );
}

/** Tries our config, the source's own config, then DeepSeek's tariff or, for other routes, the catalogue. */
export function createPricer(options: PricingOptions): Pricer {
  const { currency } = options;
  const rules = rulesByModel(options);
  const routes = new Map(Object.entries(options.routes));
  const tariff = createTariff(currency);
  const catalogue = createCatalogue();

  return (request) => {
    // A model at an endpoint that nobody knows has no route, and is mapped by its name.
    const route = routes.get(request.provider || request.model) ?? request.provider;
    const modelId = request.modelId || request.model;

    if (rules.size > 0) {
      const rule =
        ruleFor(rules.get(request.model), request, route) ?? ruleFor(rules.get(modelId), request, route);
      if (rule) return { cost: costAt(rule.rates, request), basis: "config" };
    }
    if (request.declared?.currency === currency) {
      return { cost: costAt(withoutWritePrice(request.declared), request), basis: "declared" };
    }
    if (OFFICIAL_ROUTES.has(route)) {
      const cost = tariff(modelId, request.time, request);
      return cost === null ? null : { cost, basis: "tariff" };
    }
    const cost = currency === "USD" ? catalogue(route, modelId, request) : null;
    return cost === null ? null : { cost, basis: "catalogue" };
  };
}
