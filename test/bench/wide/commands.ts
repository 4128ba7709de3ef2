/* What people type, each time as a new process. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { type Outcome, run } from '../../harness/postern.ts';
import { tempFolder } from '../../harness/scratch.ts';
import type { Service } from '../../harness/service.ts';
import type { Job, Jobs } from './jobs.ts';
import type { Site } from './site.ts';

const succeeds =
  (command: () => Promise<Outcome>): Job =>
  async () => {
    const { code, stdout, stderr } = await command();
    assert.equal(code, 0, stderr + stdout);
  };

const startOf =
  (service: Service): Job =>
  async () => {
    await service.stop();
    const start = performance.now();
    await service.start();
    return performance.now() - start;
  };

export function commandJobs({ fleet, instance, api }: Site): Jobs {
  const atAgent = (...args: string[]) => succeeds(() => instance.cli(...args));
  const atGateway = (...args: string[]) => succeeds(() => fleet.cli('gateway', ...args));
  return {
    'Bare `node`': succeeds(() => run(['--eval', '0'], { executable: process.execPath })),
    '`--help`': succeeds(() => run(['--help'])),
    '`tools`': atAgent('tools'),
    '`people list`': atAgent('people', 'list'),
    '`op list`': atAgent('op', 'list'),
    '`journal list`': atAgent('journal', 'list'),
    '`usage`': atAgent('usage'),
    '`doctor`': atAgent('doctor'),
    '`backup`': succeeds(() => instance.cli('backup', '--out', join(tempFolder(), 'backup.tar.gz'))),
    '`openapi check`': atAgent('openapi', 'check', api.spec, '--manifest', api.manifest),
    '`gateway director list`': atGateway('director', 'list'),
    '`gateway token create`': atGateway('token', 'create', '--director', instance.owner.email),
    '`agent start`, until ready': startOf(instance.agent),
    '`gateway start`, until ready': startOf(fleet.replica()),
  };
}
