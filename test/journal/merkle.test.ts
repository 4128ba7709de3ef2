import { createHash } from 'node:crypto';
import { assert, expect, test } from 'vitest';
import {
  appendLeaf,
  consistencyProof,
  EMPTY_FRONTIER,
  frontierAt,
  inclusionProof,
  leafHash,
  rootOf,
  type Subtrees,
  verifyConsistency,
  verifyInclusion,
} from '../../journal/merkle.ts';

// The recursive definitions of RFC 9162, section 2.1, sharing no code with the tree under test.
const sha256 = (...parts: Buffer[]) => createHash('sha256').update(Buffer.concat(parts)).digest();

function split(d: Buffer[]): [Buffer[], Buffer[]] {
  let k = 1;
  while (k * 2 < d.length) k *= 2;
  return [d.slice(0, k), d.slice(k)];
}

function MTH(d: Buffer[]): Buffer {
  if (d.length === 0) return sha256();
  return d.length === 1 ? sha256(Buffer.of(0), ...d) : sha256(Buffer.of(1), ...split(d).map(MTH));
}

function PATH(m: number, d: Buffer[]): Buffer[] {
  if (d.length === 1) return [];
  const [left, right] = split(d);
  return m < left.length ? [...PATH(m, left), MTH(right)] : [...PATH(m - left.length, right), MTH(left)];
}

function SUBPROOF(m: number, d: Buffer[], b: boolean): Buffer[] {
  if (m === d.length) return b ? [] : [MTH(d)];
  const [left, right] = split(d);
  if (m <= left.length) return [...SUBPROOF(m, left, b), MTH(right)];
  return [...SUBPROOF(m - left.length, right, false), MTH(left)];
}

function grow(leaves: Buffer[]) {
  const stored: Buffer[][] = [];
  const frontiers = [EMPTY_FRONTIER];
  for (const leaf of leaves) {
    const { frontier, completed } = appendLeaf(frontiers.at(-1) ?? EMPTY_FRONTIER, leafHash(leaf));
    frontiers.push(frontier);
    stored.push(completed);
  }
  const subtrees: Subtrees = (end, height) => stored[end - 1]?.[height] ?? assert.fail();
  return { frontiers, subtrees };
}

const range = (count: number) => [...Array(count).keys()];
const hex = (hashes: readonly Buffer[]) => hashes.map((hash) => hash.toString('hex'));
const leaf = (index: number) => Buffer.from(`leaf ${index}`);
const leaves = (size: number) => range(size).map(leaf);
const headAt = (size: number) => ({ size, root: MTH(leaves(size)) });
const flipped = (hash: Buffer) => Buffer.from(hash.map((byte, i) => (i === 7 ? byte ^ 1 : byte)));
const pairsUpTo = (most: number) => range(most + 1).flatMap((size) => range(size).map((m) => [m, size] as const));
const { frontiers, subtrees } = grow(leaves(35));

function corruptions(proof: Buffer[]): Buffer[][] {
  const ofEachHash = proof.flatMap((hash, i) => [
    proof.with(i, flipped(hash)),
    proof.with(i, hash.subarray(1)),
    proof.toSpliced(i, 1),
    proof.toSpliced(i, 0, hash),
  ]);
  return [...ofEachHash, [...proof, sha256()]];
}

test('roots are those that Certificate Transparency publishes for its test leaves', () => {
  const inputs = ['', '00', '10', '2021', '3031', '40414243', '5051525354555657', '606162636465666768696a6b6c6d6e6f'];

  expect(hex(grow(inputs.map((input) => Buffer.from(input, 'hex'))).frontiers.map(rootOf))).toEqual([
    'e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855',
    '6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d',
    'fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125',
    'aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77',
    'd37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7',
    '4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4',
    '76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef',
    'ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c',
    '5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328',
  ]);
});

test("proofs are those of the RFC's example with seven leaves", () => {
  const node = (start: number, end = start + 1) => MTH(leaves(end).slice(start));
  const [b, c, d, e, f, j] = [1, 2, 3, 4, 5, 6].map((index) => node(index));
  const [g, h, i, k, l] = [node(0, 2), node(2, 4), node(4, 6), node(0, 4), node(4, 7)];

  expect(inclusionProof(subtrees, 0, 7)).toEqual([b, h, l]);
  expect(inclusionProof(subtrees, 3, 7)).toEqual([c, g, l]);
  expect(inclusionProof(subtrees, 4, 7)).toEqual([f, j, k]);
  expect(inclusionProof(subtrees, 5, 7)).toEqual([e, j, k]);
  expect(inclusionProof(subtrees, 6, 7)).toEqual([i, k]);
  expect(consistencyProof(subtrees, 3, 7)).toEqual([c, d, g, l]);
  expect(consistencyProof(subtrees, 4, 7)).toEqual([l]);
  expect(consistencyProof(subtrees, 6, 7)).toEqual([i, j, k]);
});

test("every root and proof of a small tree is what the RFC's recursion gives", () => {
  for (const frontier of frontiers) {
    expect(rootOf(frontier)).toEqual(headAt(frontier.size).root);
    expect(frontierAt(subtrees, frontier.size)).toEqual(frontier);
  }
  for (const [m, size] of pairsUpTo(35)) {
    expect(hex(inclusionProof(subtrees, m, size))).toEqual(hex(PATH(m, leaves(size))));
    expect(hex(consistencyProof(subtrees, m + 1, size))).toEqual(hex(SUBPROOF(m + 1, leaves(size), true)));
  }
});

test('an inclusion proof verifies, and fails with any hash corrupted or at any other index', () => {
  for (const [index, size] of pairsUpTo(20)) {
    const [hash, head, proof] = [leafHash(leaf(index)), headAt(size), inclusionProof(subtrees, index, size)];

    expect([-1, 0.5, ...range(size + 2)].filter((at) => verifyInclusion(hash, at, head, proof))).toEqual([index]);
    expect(corruptions(proof).filter((bad) => verifyInclusion(hash, index, head, bad))).toEqual([]);
    expect(verifyInclusion(flipped(hash), index, head, proof)).toBe(false);
    expect(verifyInclusion(hash, index, { size, root: flipped(head.root) }, proof)).toBe(false);
    expect(verifyInclusion(hash, index, { ...head, size: size * 2 }, proof)).toBe(false);
  }
});

test('a consistency proof verifies, and fails with any hash or either root corrupted', () => {
  for (const [m, size] of pairsUpTo(20)) {
    const [old, head, proof] = [headAt(m + 1), headAt(size), consistencyProof(subtrees, m + 1, size)];

    expect(verifyConsistency(old, head, proof)).toBe(true);
    expect(corruptions(proof).filter((bad) => verifyConsistency(old, head, bad))).toEqual([]);
    expect(verifyConsistency({ ...old, root: flipped(old.root) }, head, proof)).toBe(false);
    expect(verifyConsistency(old, { size, root: flipped(head.root) }, proof)).toBe(false);
  }
});

test('every tree extends the empty one, and none extends a larger one', () => {
  expect(verifyConsistency(headAt(0), headAt(5), consistencyProof(subtrees, 0, 5))).toBe(true);
  expect(verifyConsistency({ size: 0, root: headAt(1).root }, headAt(5), [])).toBe(false);
  expect(verifyConsistency(headAt(7), headAt(3), consistencyProof(subtrees, 3, 7))).toBe(false);
  expect(() => consistencyProof(subtrees, 7, 3)).toThrow(RangeError);
  expect(() => inclusionProof(subtrees, 7, 7)).toThrow(RangeError);
});

test('proofs in a tree beyond 32 bits take a logarithmic number of reads', () => {
  let reads = 0;
  const same = (height: number): Buffer => {
    return range(height).reduce((below) => sha256(Buffer.of(1), below, below), leafHash(leaf(0)));
  };
  const uniform: Subtrees = (_, height) => (reads++, same(height));
  const head = (size: number) => ({ size, root: rootOf(frontierAt(uniform, size)) });
  const [old, current] = [head(2 ** 33 + 5), head(2 ** 40 - 1)];
  reads = 0;

  expect(verifyConsistency(old, current, consistencyProof(uniform, old.size, current.size))).toBe(true);
  expect(verifyInclusion(same(0), old.size, current, inclusionProof(uniform, old.size, current.size))).toBe(true);
  expect(reads).toBeLessThanOrEqual(4 * 40);
});
