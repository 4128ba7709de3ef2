// Loaded into a soaked server, to say on SIGUSR2 how much memory is still in use after a full collection.
process.on('SIGUSR2', () => {
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  process.stderr.write(`live ${heapUsed + external} bytes\n`);
});
