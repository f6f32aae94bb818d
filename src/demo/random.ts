import { createHash } from "node:crypto";

export type Range = readonly [least: number, most: number];
export type Weighted<T> = readonly (readonly [weight: number, value: T])[];

/** The same seed gives the same draws, on every platform. */
export class Random {
  readonly #seed: number;
  #draws = 0;

  constructor(seed: number) {
    this.#seed = seed;
  }

  #bytes(): Buffer {
    return createHash("sha256")
      .update(`${this.#seed}:${this.#draws++}`)
      .digest();
  }

  #fraction(): number {
    return this.#bytes().readUInt32BE() / 2 ** 32;
  }

  integer([least, most]: Range): number {
    return least + Math.floor(this.#fraction() * (most - least + 1));
  }

  chance(probability: number): boolean {
    return this.#fraction() < probability;
  }

  pick<T>(values: readonly T[]): T {
    return values[this.integer([0, values.length - 1])] as T;
  }

  weighted<T>(choices: Weighted<T>): T {
    return this.pick(choices.flatMap(([weight, value]) => Array<T>(weight).fill(value)));
  }

  shuffled<T>(values: readonly T[]): T[] {
    const rest = [...values];
    return values.flatMap(() => rest.splice(this.integer([0, rest.length - 1]), 1));
  }

  uuid(): string {
    return this.#bytes()
      .toString("hex", 0, 16)
      .replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  }
}
