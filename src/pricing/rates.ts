import type { Tokens } from "../facts/tokens.ts";

/** `rates` are per million tokens. */
export function costAt(rates: Tokens, tokens: Tokens): number {
  return (
    (tokens.input * rates.input +
      tokens.output * rates.output +
      tokens.cacheRead * rates.cacheRead +
      tokens.cacheWrite * rates.cacheWrite) /
    1e6
  );
}

/** For a list with no cache-write price: such writes are uncached input. */
export function withoutWritePrice({ input, output, cacheRead }: Omit<Tokens, "cacheWrite">): Tokens {
  return { input, output, cacheRead, cacheWrite: input };
}
