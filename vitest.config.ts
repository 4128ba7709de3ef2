import { defineConfig } from 'vitest/config';

const setupFiles = ['test/harness/after-each-file.ts'];

export default defineConfig({
  test: {
    maxWorkers: 3,
    projects: [
      {
        test: {
          name: 'suite',
          include: ['test/**/*.test.ts'],
          exclude: ['test/browser/**', 'test/packaging/**', 'test/slow/**', 'test/real/**', 'test/namespace/**'],
          globalSetup: ['test/harness/before-all-files.ts'],
          setupFiles,
          testTimeout: 60_000,
          hookTimeout: 120_000,
        },
      },
      {
        test: {
          name: 'browser',
          include: ['test/browser/*.test.ts'],
          globalSetup: ['test/harness/before-browser-files.ts'],
          setupFiles,
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
      // What has to take minutes, or waits out real timeouts and restarts.
      {
        test: { name: 'slow', include: ['test/slow/*.test.ts'], setupFiles, testTimeout: 60_000, hookTimeout: 120_000 },
      },
      // Needs Linux, and the right to make network namespaces.
      { test: { name: 'namespace', include: ['test/namespace/*.test.ts'], setupFiles, testTimeout: 300_000 } },
      // Other people's software and documents, which have to be downloaded.
      {
        test: {
          name: 'real',
          include: ['test/real/*.test.ts'],
          setupFiles,
          testTimeout: 300_000,
          hookTimeout: 600_000,
        },
      },
      // Each install may compile SQLite, which takes minutes, so `npm test` leaves these out.
      { test: { name: 'package', include: ['test/packaging/*.test.ts'], setupFiles, testTimeout: 1_200_000 } },
    ],
  },
});
