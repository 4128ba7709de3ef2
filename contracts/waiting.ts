/** What the promise resolves with, or nothing if that takes longer than `ms`. The work itself goes on. */
export function within<Value>(ms: number, promise: Promise<Value>): Promise<Value | undefined> {
  let timer: NodeJS.Timeout;
  const late = new Promise<undefined>((resolve) => (timer = setTimeout(() => resolve(undefined), ms).unref()));
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}
