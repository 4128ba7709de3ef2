/** A small gate in a wall, as an SVG path on a grid of 24. */
export const GATE = 'M3 22V11a9 9 0 0 1 18 0v11h-6V12a3 3 0 0 0-6 0v10z';
