export function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/**
 * Divides `amount` into whole numbers in proportion to `weights`, of which one must be positive. The
 * parts add up exactly, and none passes its weight unless `amount` passes their sum.
 */
export function apportion(amount: number, weights: readonly number[]): number[] {
  if (amount === 0) return weights.map(() => 0);
  const whole = sum(weights);
  if (amount === whole) return [...weights];
  let weighed = 0;
  let given = 0;
  return weights.map((weight) => {
    weighed += weight;
    // The product of two token counts can pass 2^53.
    const part = Number((BigInt(amount) * BigInt(weighed)) / BigInt(whole)) - given;
    given += part;
    return part;
  });
}
