import type { Random } from "../src/demo/random.ts";

const LETTERS = [..."eeeeeettttaaaaooooiiinnnsssrrrhhlldducmfwypgbvk"];
const CORPUS_WORDS = 200_000;

/** Text that compresses like prompts and source code do: made-up words, a few of them very common. */
export class Prose {
  readonly #random: Random;
  readonly #corpus: string;

  constructor(random: Random) {
    this.#random = random;
    const word = (): string =>
      Array.from({ length: random.integer([2, 9]) }, () => random.pick(LETTERS)).join("");
    const words = Array.from({ length: 600 }, word);
    const skewed = (size: number): number => Math.floor(size ** (random.integer([0, 9999]) / 10_000)) - 1;
    const phrases = Array.from({ length: 2500 }, () =>
      [1, 2, 3].map(() => words[skewed(words.length)]).join(" "),
    );
    const parts = Array.from(
      { length: CORPUS_WORDS / 3 },
      (_, index) => phrases[skewed(phrases.length)] + (index % 4 ? " " : "\n"),
    );
    this.#corpus = parts.join("");
  }

  text(length: number): string {
    const start = this.#random.integer([0, this.#corpus.length - length]);
    return this.#corpus.slice(start, start + length);
  }
}
