import type { DeclaredPrice } from "../facts/facts.ts";
import type { Tokens } from "../facts/tokens.ts";

export const CURRENCIES = ["CNY", "USD"] as const;
export type Currency = (typeof CURRENCIES)[number];

/** Where a price came from, in the order they are tried. */
export type PriceBasis = "config" | "declared" | "tariff" | "catalogue";

export interface PriceRequest extends Tokens {
  time: number;
  provider: string;
  /** The name that users see, which our config may price. */
  model: string;
  /** The id sent to the provider, where it differs from `model`. */
  modelId?: string;
  /** The price in the source's own config. */
  declared?: DeclaredPrice | null;
  /** True when the tokens sum several requests, so that a size tier cannot be read from them. */
  summed?: boolean;
}

export interface Quote {
  cost: number;
  basis: PriceBasis;
}

/** Null means unpriced, which is never the same as free. */
export type Pricer = (request: PriceRequest) => Quote | null;

/** A price from our config, per million tokens, from `from` (inclusive) to `until` (exclusive). */
export interface PriceRule {
  model: string;
  /** Null matches every route. */
  provider: string | null;
  currency: Currency;
  from: number | null;
  until: number | null;
  rates: Tokens;
}

export interface PricingOptions {
  currency: Currency;
  prices: readonly PriceRule[];
  /** A proxy's route, to the official one whose prices it charges. */
  routes: Readonly<Record<string, string>>;
}
