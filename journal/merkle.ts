// The Merkle tree of RFC 9162, section 2.1, with SHA-256. Leaves are counted from 0. Sizes are halved by division,
// because JavaScript's shifts stop at 32 bits.
import { hash } from 'node:crypto';

export const HASH_BYTES = 32;

const LEAF_PREFIX = Buffer.of(0);
const NODE_PREFIX = Buffer.of(1);
const EMPTY_ROOT = hash('sha256', '', 'buffer');

export interface TreeHead {
  size: number;
  root: Buffer;
}

/** Looks up the hash of the perfect subtree of `2 ** height` leaves that ends just before leaf `end`. */
export type Subtrees = (end: number, height: number) => Buffer;

/** All that appending needs: the hashes of the largest perfect subtrees that cover the leaves, left to right. */
export interface Frontier {
  readonly size: number;
  readonly peaks: readonly Buffer[];
}

export const EMPTY_FRONTIER: Frontier = { size: 0, peaks: [] };

export function leafHash(data: Uint8Array): Buffer {
  return hash('sha256', Buffer.concat([LEAF_PREFIX, data]), 'buffer');
}

function nodeHash(left: Buffer, right: Buffer): Buffer {
  return hash('sha256', Buffer.concat([NODE_PREFIX, left, right]), 'buffer');
}

/** Adds a leaf. `completed[height]` is the hash of each perfect subtree that ends with it, the leaf itself first. */
export function appendLeaf(frontier: Frontier, leaf: Buffer): { frontier: Frontier; completed: Buffer[] } {
  return appendSubtree(frontier, leaf, 0);
}

/** Adds `2 ** height` leaves by the hash of their subtree. The frontier's size must be a multiple of that number. */
export function appendSubtree({ size, peaks }: Frontier, subtree: Buffer, height: number) {
  let kept = peaks.length;
  for (let rest = size / 2 ** height; rest % 2 === 1; rest = half(rest)) kept--;
  const completed = [subtree];
  let top = subtree;
  for (const left of peaks.slice(kept).reverse()) {
    top = nodeHash(left, top);
    completed.push(top);
  }
  return { frontier: { size: size + 2 ** height, peaks: [...peaks.slice(0, kept), top] }, completed };
}

/** The fewest perfect subtrees that cover the leaves from `start` to just before `end`, left to right. */
export function tilesBetween(start: number, end: number): { end: number; height: number }[] {
  if (start >= end) return [];
  let height = heightWithin(end - start);
  while (start % 2 ** height !== 0) height--;
  const next = start + 2 ** height;
  return [{ end: next, height }, ...tilesBetween(next, end)];
}

export function frontierAt(subtrees: Subtrees, size: number): Frontier {
  return { size, peaks: peaksBetween(subtrees, 0, size) };
}

export function rootOf({ peaks }: Pick<Frontier, 'peaks'>): Buffer {
  return peaks.length === 0 ? EMPTY_ROOT : peaks.reduceRight((right, left) => nodeHash(left, right));
}

/** The proof that leaf `index` is in the tree of the first `size` leaves (section 2.1.3.1). */
export function inclusionProof(subtrees: Subtrees, index: number, size: number): Buffer[] {
  if (!isCount(index) || !isCount(size) || index >= size) throw new RangeError(`No leaf ${index} among ${size}.`);
  return descend(subtrees, index, size, (start, end) => end - start === 1).siblings;
}

/** The proof that the tree of `size` leaves extends that of `oldSize` (section 2.1.4.1). Empty when there is nothing to prove. */
export function consistencyProof(subtrees: Subtrees, oldSize: number, size: number): Buffer[] {
  if (!isCount(oldSize) || !isCount(size) || oldSize > size) throw new RangeError(`${size} cannot extend ${oldSize}.`);
  if (oldSize === 0) return [];
  const { start, siblings } = descend(subtrees, oldSize - 1, size, (_, end) => end === oldSize);
  // A subtree that starts at 0 is the whole old tree, whose root the verifier has.
  return start === 0 ? siblings : [hashBetween(subtrees, start, oldSize), ...siblings];
}

/** Section 2.1.3.2. */
export function verifyInclusion(leaf: Buffer, index: number, head: TreeHead, proof: readonly Buffer[]): boolean {
  if (!isCount(index) || !isCount(head.size) || index >= head.size) return false;
  return climb(leaf, index, head.size - 1, proof)?.root.equals(head.root) ?? false;
}

/** Section 2.1.4.2, and two cases that it leaves out: a tree extends itself, and every tree extends the empty one. */
export function verifyConsistency(old: TreeHead, head: TreeHead, proof: readonly Buffer[]): boolean {
  if (!isCount(old.size) || !isCount(head.size) || old.size > head.size) return false;
  if (old.size === 0 && !old.root.equals(EMPTY_ROOT)) return false;
  if (old.size === head.size) return proof.length === 0 && old.root.equals(head.root);
  if (old.size === 0) return proof.length === 0;
  let [position, last] = [old.size - 1, head.size - 1];
  while (position % 2 === 1) [position, last] = [half(position), half(last)];
  const [start, ...siblings] = position === 0 ? [old.root, ...proof] : proof;
  const reached = start && climb(start, position, last, siblings);
  return reached !== undefined && reached.prefixRoot.equals(old.root) && reached.root.equals(head.root);
}

/** Walks from the root towards leaf `index` until `arrived`. The siblings passed come lowest first. */
function descend(subtrees: Subtrees, index: number, size: number, arrived: (start: number, end: number) => boolean) {
  const siblings: Buffer[] = [];
  let [start, end] = [0, size];
  while (!arrived(start, end)) {
    const split = start + 2 ** heightWithin(end - start - 1);
    siblings.unshift(index < split ? hashBetween(subtrees, split, end) : hashBetween(subtrees, start, split));
    if (index < split) end = split;
    else start = split;
  }
  return { start, siblings };
}

/**
 * Hashes from the node at `position`, in a level whose final node is at `last`, up to the root. `prefixRoot` is the
 * root of the tree that ends with that node. Undefined if the siblings do not fit the path.
 */
function climb(node: Buffer, position: number, last: number, siblings: readonly Buffer[]) {
  let [root, prefixRoot] = [node, node];
  for (const sibling of siblings) {
    if (last === 0 || sibling.length !== HASH_BYTES) return undefined;
    while (position === last && position % 2 === 0) [position, last] = [half(position), half(last)];
    if (position % 2 === 1) [root, prefixRoot] = [nodeHash(sibling, root), nodeHash(sibling, prefixRoot)];
    else root = nodeHash(root, sibling);
    [position, last] = [half(position), half(last)];
  }
  return last === 0 && node.length === HASH_BYTES ? { root, prefixRoot } : undefined;
}

function hashBetween(subtrees: Subtrees, start: number, end: number): Buffer {
  return rootOf({ peaks: peaksBetween(subtrees, start, end) });
}

function peaksBetween(subtrees: Subtrees, start: number, end: number): Buffer[] {
  return tilesBetween(start, end).map((tile) => subtrees(tile.end, tile.height));
}

/** The height of the tallest perfect tree with at most this many leaves. */
function heightWithin(leaves: number): number {
  return leaves.toString(2).length - 1;
}

function half(count: number): number {
  return Math.floor(count / 2);
}

function isCount(value: number): boolean {
  return Number.isSafeInteger(value) && value >= 0;
}
