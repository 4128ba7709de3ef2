import { afterAll } from 'vitest';
import { cleanUp } from './scratch.ts';

// Registered before a file's own hooks, so it runs after them.
afterAll(cleanUp);
