import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { ConfigText } from '../../contracts/config-text.ts';
import { AgentConfig } from './schema.ts';

/** Reads a config file. Each server's `cwd` comes back absolute, starting from the file's folder. */
export function loadConfig(file: string): AgentConfig {
  const config = new ConfigText(file, readFileSync(file)).check(AgentConfig);
  for (const server of Object.values(config.mcpServers)) server.cwd = resolve(dirname(file), server.cwd ?? '.');
  for (const [name, path] of Object.entries(config.modules)) config.modules[name] = resolve(dirname(file), path);
  return config;
}
