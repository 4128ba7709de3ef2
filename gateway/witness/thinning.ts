/** A checkpoint whose serial is an odd multiple of 2^k is kept until this many times 2^k more have come. */
const LIFE = 8;

/**
 * The serials that are dropped when `serial` is stored. That keeps the first, the last 8, and 4 more for each doubling
 * of age. The latest alone exposes any rewrite, since its root covers every entry; the others say where it began.
 */
export function outlivedBy(serial: number): number[] {
  const outlived: number[] = [];
  for (let step = 1; serial - LIFE * step > 1 && serial % step === 0; step *= 2) {
    if ((serial / step) % 2 === 1) outlived.push(serial - LIFE * step);
  }
  return outlived;
}
