/* What the machine spends and can do. Process figures come from /proc, so the benchmark needs Linux. */
import { closeSync, fsyncSync, openSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../harness/scratch.ts';
import { median } from './statistics.ts';

/** /proc counts CPU time in hundredths of a second, whatever the kernel's own tick. */
const TICK_MICROS = 10_000;
const FSYNC_SAMPLES = 200;

export interface Usage {
  cpuMicros: number;
  rssBytes: number;
}

interface ProcessEntry extends Usage {
  pid: number;
  parent: number;
}

function readProcess(pid: string): ProcessEntry[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const rssKib = /^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0;
    // The fields after the name, which may hold spaces: the parent is second, then come at 11 to 14 the user and
    // system time of the process and of its ended children.
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    const ticks = fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
    return [
      { pid: Number(pid), parent: Number(fields[1]), cpuMicros: ticks * TICK_MICROS, rssBytes: Number(rssKib) * 1024 },
    ];
  } catch {
    // It ended after the folder was listed.
    return [];
  }
}

function allProcesses(): ProcessEntry[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap(readProcess);
}

export function ownChildren(): number[] {
  return allProcesses()
    .filter(({ parent }) => parent === process.pid)
    .map(({ pid }) => pid);
}

/** The sum over `roots` and all their descendants. */
export function usageOf(roots: readonly number[]): Usage {
  const all = allProcesses();
  const family = all.filter(({ pid }) => roots.includes(pid));
  const usage = { cpuMicros: 0, rssBytes: 0 };
  for (const { pid, cpuMicros, rssBytes } of family) {
    family.push(...all.filter(({ parent }) => parent === pid));
    usage.cpuMicros += cpuMicros;
    usage.rssBytes += rssBytes;
  }
  return usage;
}

/** The median time to append 4 KiB and sync it, on the disk that holds the measured journals. */
export function fsyncMs(): number {
  const file = openSync(join(tempFolder(), 'probe'), 'a');
  const page = Buffer.alloc(4096, 1);
  const times = Array.from({ length: FSYNC_SAMPLES }, () => {
    const start = performance.now();
    writeSync(file, page);
    fsyncSync(file);
    return performance.now() - start;
  });
  closeSync(file);
  return median(times);
}
