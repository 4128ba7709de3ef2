import { hash } from 'node:crypto';

/** Gives a number from 0 up to 1 for each question. */
export type Dice = (question: string) => number;

/** An answer depends on the seed and the question alone, so the order in which callers ask changes nothing. */
export function diceFor(seed: string): Dice {
  return (question) => Number.parseInt(hash('sha256', `${seed} ${question}`).slice(0, 8), 16) / 2 ** 32;
}

export function pick<Item>(items: readonly Item[], roll: number): Item {
  const item = items[Math.floor(roll * items.length)];
  if (item === undefined) throw new Error('There is nothing to pick from.');
  return item;
}
