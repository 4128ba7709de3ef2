import { provideBrowser } from './server-programs.ts';

/** Vitest runs this once, before it starts any worker. */
export function setup(): Promise<void> {
  return provideBrowser();
}
